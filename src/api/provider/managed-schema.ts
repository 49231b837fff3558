// The schema of a managed kind, from its fields.
import { z } from 'zod';
import { optional, rules, section, stringMap, text, type Definition, type Rule } from '../schema.ts';
import { fieldsWhere, type Field, type Fields } from './fields.ts';
import type { ManagedKind } from './managed-kind.ts';
import { managedSpec, referencePolicy, requiredToCreate } from './schema.ts';
import { MOST_ITEMS, namesInSpec } from './spec-names.ts';

type Shape = Record<string, z.ZodType>;

/** `forProvider` explains its fields. `initProvider` and `atProvider` repeat them, and would treble a CRD's size if they did. */
type Part = 'forProvider' | 'initProvider' | 'atProvider';

const ANYTHING = { 'x-kubernetes-preserve-unknown-fields': true };

const keyRef = z.object({ name: text, key: text });
const lookup = { namespace: z.string().optional(), kind: z.string().optional(), policy: referencePolicy };
const reference = z.object({ name: text, ...lookup });
const selector = z.object({
  matchLabels: stringMap.optional(),
  matchControllerRef: z.boolean().optional(),
  ...lookup,
});

function valueSchema({ type, choices, fields = {}, loose }: Field, part: Part): z.ZodType {
  if (loose && part !== 'atProvider') return z.unknown().meta(ANYTHING);
  const item = choices ? z.enum(['', ...choices]) : z.string();
  if (type === 'set' || type === 'list') return z.array(item);
  if (type === 'flag') return z.boolean();
  if (type === 'count') return z.number();
  if (type !== 'group' && type !== 'block' && type !== 'items') return item;
  const object = z.object(shapeOf(fields, part));
  return type === 'group' ? object : z.array(object).max(type === 'block' ? 1 : MOST_ITEMS);
}

const NOTES: [keyof Field, string][] = [
  ['fixed', 'It cannot be changed.'],
  ['atCreation', 'It counts only at creation.'],
];

function describe(field: Field): string {
  const hint = {
    duration: 'A duration such as `90s` or `1h30m`.',
    time: 'A time such as `2030-01-31T12:00:00Z`.',
  };
  const notes = NOTES.flatMap(([trait, note]) => (field[trait] ? note : []));
  return [field.description, hint[field.type as keyof typeof hint] ?? [], notes].flat().join(' ');
}

function entriesOf(name: string, field: Field, part: Part): [string, z.ZodType, string][] {
  if (part === 'atProvider') return [[name, valueSchema(field, part), '']];
  const { value, lookups } = namesInSpec(name, field);
  if (field.type === 'secret')
    return [[value, keyRef, `${describe(field)} A key of a Secret in this namespace.`]];
  if (field.type === 'file') {
    const source = z.object({ configMapKeyRef: keyRef.optional(), secretKeyRef: keyRef.optional() });
    return [[value, source, `${describe(field)} A key of a ConfigMap or of a Secret in this namespace.`]];
  }
  const many = field.type !== 'text';
  return [
    [value, valueSchema(field, part), describe(field)],
    ...lookups.flatMap(({ ref, selector: selectorName, to }): [string, z.ZodType, string][] => {
      const kinds = to.length > 3 ? 'any kind that fits' : to.map((key) => key.split('.')[0]).join(' or ');
      return [
        [
          ref,
          many ? z.array(reference).max(MOST_ITEMS) : reference,
          `Takes ${name} from ${many ? 'resources' : 'a resource'} of ${kinds}, by name.`,
        ],
        [
          selectorName,
          selector,
          `Takes ${name} from ${many ? 'every resource' : 'a resource'} of ${kinds} with these labels.`,
        ],
      ];
    }),
  ];
}

function shapeOf(fields: Fields, part: Part): Shape {
  const entries = Object.entries(fields).flatMap(([name, field]) => entriesOf(name, field, part));
  return Object.fromEntries(
    entries.map(([name, schema, description]) => [
      name,
      part === 'forProvider' ? schema.optional().describe(description) : schema.optional(),
    ]),
  );
}

function requiredRules({ fields }: ManagedKind): Rule[] {
  // CEL cannot see a field that has no type, and a Secret is not needed for a thing that is taken over.
  const demanded = fieldsWhere(
    fields,
    ({ required, loose, type }) => required && !loose && type !== 'secret',
  );
  return Object.entries(demanded).map(([name, field]) => {
    const { lookups } = namesInSpec(name, field);
    return requiredToCreate(name, ...lookups.flatMap(({ ref, selector }) => [ref, selector]));
  });
}

function specOf(kind: ManagedKind): z.ZodType {
  const keys = Object.entries(kind.details ?? {}).map(([key, holds]) => ` \`attribute.${key}\`: ${holds}`);
  const spec = z.object({
    forProvider: z
      .object(shapeOf(kind.fields, 'forProvider'))
      .describe('What Zitadel should hold. A field that is unset is left alone.'),
    initProvider: section(
      'The same fields, for the creation only. forProvider wins.',
      shapeOf(kind.fields, 'initProvider'),
    ),
    ...managedSpec,
    writeConnectionSecretToRef: section(
      `A Secret in this namespace for its credentials, if it has any.${keys.join('')}`,
      {
        name: text.describe("The Secret's name."),
      },
    ),
  });
  const required = requiredRules(kind);
  return required.length > 0 ? spec.meta(rules(...required)) : spec;
}

const kept = (description: string): z.ZodType => z.looseObject({}).optional().describe(description);

const recordShape = {
  zitadel: section('The Zitadel that holds it.', {
    url: optional('Its address.'),
    instanceId: optional('The instance.'),
    providerConfig: optional('The ProviderConfig, as NAMESPACE/NAME, or the ClusterProviderConfig.'),
  }),
  references: z
    .array(z.looseObject({}))
    .optional()
    .describe('The resource and the ID that each reference is bound to.'),
  pending: kept('A creation whose outcome is not known yet.'),
  changed: kept('What it has changed in a thing that it found, and will put back.'),
  connectionSecret: optional('The Secret that it has written.'),
  waitsFor: optional('A digest of the thing that another resource has, and that this one gets next.'),
  yields: z
    .boolean()
    .optional()
    .describe('Another resource may have the thing: this one observes it, or hands it over.'),
};

function statusOf({ fields, reports }: ManagedKind): z.ZodObject {
  const shown = fieldsWhere({ ...fields, ...reports }, ({ type }) => type !== 'secret' && type !== 'file');
  const described = Object.entries(reports).map(([name, field]) => [
    name,
    valueSchema(field, 'atProvider').optional().describe(field.description),
  ]);
  return z.object({
    atProvider: section('What Zitadel holds, without personal data and secrets.', {
      ...shapeOf(shown, 'atProvider'),
      ...(Object.fromEntries(described) as Shape),
      id: optional("Zitadel's ID, or for a thing that has none its external name."),
    }),
    ...recordShape,
  });
}

/** The schemas are built when they are first asked for, which a worker never does. */
export function definitionOf(
  kind: ManagedKind,
  rest: Pick<Definition, 'categories' | 'columns'>,
): Definition {
  const built: Partial<Definition> = {};
  return {
    ...rest,
    kind,
    description: kind.description,
    rotates: !!kind.rotates,
    get spec() {
      return (built.spec ??= specOf(kind));
    },
    get status() {
      return (built.status ??= statusOf(kind));
    },
  };
}
