import type { z } from 'zod';
import { workerSettings } from '../worker/settings.ts';
import { openApiOf, type OpenApiSchema } from '../src/api/crd.ts';
import type { Module } from '../src/api/module.ts';
import type { ManagedKind } from '../src/api/provider/managed-kind.ts';
import { MANAGED_KINDS } from '../src/api/provider/objects/index.ts';
import { rulesFor, type PolicyRule } from '../src/api/rbac.ts';
import { apiVersionOf } from '../src/api/resource.ts';
import type { Definition, Rule } from '../src/api/schema.ts';
import { describeSettings, moduleSettings } from './options.ts';

type Page = [path: string, markdown: string];

const NOTICE = '<!-- Written by `npm run generate`. Do not edit. -->';

const code = (text: string): string => `\`${text}\``;
const codes = (texts: string[]): string => texts.map(code).join(', ');
const page = (...blocks: string[]): string => `${[NOTICE, ...blocks].filter(Boolean).join('\n\n')}\n`;

/** Outside code spans, Markdown would read `<name>` as a tag and `*` as emphasis. */
const prose = (text: string): string =>
  text.replace(/`[^`]*`|[<*]/g, (found) => (found.length > 1 ? found : `\\${found}`));

/** Nothing if there are no rows. */
function section(title: string, head: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => prose(cell).replaceAll('|', '\\|').replace(/\s+/g, ' ')).join(' | ')} |`;
  return [`## ${title}`, '', ...[head, head.map(() => '---'), ...rows].map(line)].join('\n');
}

function typeName({ type, items, properties, additionalProperties: values }: OpenApiSchema): string {
  if (items) return `list of ${typeName(items)}`;
  if (typeof values === 'object') return `map of ${typeName(values)}`;
  return type === 'object' && !properties ? 'any object' : (type ?? 'any');
}

const LIMITS = {
  minimum: 'At least #.',
  maximum: 'At most #.',
  maxLength: 'At most # characters.',
  minItems: 'At least # in the list.',
  maxItems: 'At most # in the list.',
};

const rulesOf = (schema: OpenApiSchema): Rule[] => (schema['x-kubernetes-validations'] ?? []) as Rule[];

function explain(schema: OpenApiSchema): string {
  // An empty text is accepted wherever a field may be left out.
  const choices = (schema.enum ?? schema.items?.enum)?.filter((choice) => choice !== '');
  const limits = Object.entries(LIMITS).map(([keyword, sentence]) =>
    schema[keyword] === undefined ? '' : sentence.replace('#', String(schema[keyword])),
  );
  return [schema.description, choices && `Values: ${codes(choices.map(String))}.`, ...limits]
    .filter(Boolean)
    .join(' ');
}

interface Field {
  path: string;
  schema: OpenApiSchema;
  required: boolean;
}

function fieldsOf(
  { properties = {}, required = [], items, additionalProperties }: OpenApiSchema,
  at = '',
): Field[] {
  if (items) return fieldsOf(items, `${at}[]`);
  if (typeof additionalProperties === 'object') return fieldsOf(additionalProperties, `${at}.KEY`);
  return Object.entries(properties).flatMap(([name, schema]) => {
    const path = at ? `${at}.${name}` : name;
    return [{ path, schema, required: required.includes(name) }, ...fieldsOf(schema, path)];
  });
}

function defaultOf({ schema, required }: Field): string {
  const value = JSON.stringify(schema.default);
  if (value !== undefined) return value === '{}' ? '' : code(value);
  return required ? 'required' : '';
}

const COMMON_STATUS = [
  [code('conditions'), 'list of object', 'What holds and what does not, each with a reason and a message.'],
  [code('observedGeneration'), 'integer', 'The generation that this status is about.'],
];

const isManaged = ({ kind }: Definition): boolean => MANAGED_KINDS.includes(kind as ManagedKind);

/** `Project.project` for a managed kind, since many share a name. */
const titleOf = (definition: Definition): string =>
  isManaged(definition) ? (definition.kind as ManagedKind).key : definition.kind.kind;

/** What is the same in every managed kind, and what only repeats forProvider. */
const isRepeated = ({ path, schema }: Field): boolean =>
  !schema.description || /(Ref|Refs\[\]|Selector|From|^initProvider|^zitadel)\./.test(path);

const MANAGED_NOTE =
  'The fields of references, selectors and Secrets are [the same in every kind](../../managed.md). `initProvider` and ' +
  '`status.atProvider` also have the fields of `forProvider`.';

function kindPage(definition: Definition): string {
  const { kind, description, spec, status, flat, rules = [] } = definition;
  const shown = (schema: OpenApiSchema): Field[] =>
    fieldsOf(schema).filter((field) => !isManaged(definition) || !isRepeated(field));
  const specSchema = openApiOf(spec);
  const fields = shown(specSchema);
  const statusRows = shown(openApiOf(status)).map(({ path, schema }) => [
    code(path),
    typeName(schema),
    explain(schema),
  ]);
  const checks = [
    ...rules.map(({ message }) => ['The object', message]),
    ...rulesOf(specSchema).map(({ message }) => [code('spec'), message]),
    ...fields.flatMap(({ path, schema }) =>
      [...rulesOf(schema), ...rulesOf(schema.items ?? {})].map(({ message }) => [code(path), message]),
    ),
  ];
  return page(
    `# ${titleOf(definition)}`,
    `${prose(description)} ${code(apiVersionOf(kind))}, ${kind.namespaced ? 'namespaced' : 'cluster-scoped'}.`,
    isManaged(definition) ? MANAGED_NOTE : '',
    section(
      flat ? 'Fields' : 'Spec',
      ['Field', 'Type', 'Default', 'Meaning'],
      fields.map((field) => [
        code(field.path),
        typeName(field.schema),
        defaultOf(field),
        explain(field.schema),
      ]),
    ),
    section('Checked at admission', ['On', 'Rule'], checks),
    section('Status', ['Field', 'Type', 'Meaning'], flat ? [] : [...statusRows, ...COMMON_STATUS]),
  );
}

const settingsSection = (title: string, ...schemas: z.ZodObject[]): string =>
  section(
    title,
    ['Flag', 'Variable', 'Default', 'Meaning'],
    schemas
      .flatMap(describeSettings)
      .map((setting) => [
        code(setting.flag),
        codes(setting.variables),
        setting.default ? code(setting.default) : '',
        setting.description,
      ]),
  );

const MOST_NAMES = 20;

function namesOf({ resourceNames: names }: PolicyRule): string {
  if (!names) return '';
  return ` (only ${names.length > MOST_NAMES ? 'those of the kinds above' : codes(names)})`;
}

/** A section for each group, where there are many. */
function kindSections({ definitions }: Module): string[] {
  const list = (title: string, some: Definition[]): string =>
    section(
      title,
      ['Kind', 'Meaning'],
      some.map((one) => [`[${one.kind.kind}](${titleOf(one)}.md)`, one.description]),
    );
  if (!definitions.some(isManaged)) return [list('Kinds', definitions)];
  const groups = [...new Set(definitions.map(({ kind }) => kind.group))];
  return groups.map((group) =>
    list(
      `Kinds of ${code(group)}`,
      definitions.filter(({ kind }) => kind.group === group),
    ),
  );
}

function modulePage(module: Module): string {
  const rights = rulesFor(module).map((rule) => [
    codes(rule.resources ?? rule.nonResourceURLs ?? []) + namesOf(rule),
    codes((rule.apiGroups ?? []).filter(Boolean)),
    rule.verbs.join(', '),
  ]);
  return page(
    `# Reference: the ${code(module.name)} module`,
    ...kindSections(module),
    settingsSection('Settings', module.settings),
    section(
      `Rights of the ClusterRole ${code(`authloom-${module.name}`)}`,
      ['Resource', 'Group', 'Verbs'],
      rights,
    ),
  );
}

/** A page for the worker, and a folder for each module with a page for each of its kinds. */
export function referencePages(modules: Module[]): Page[] {
  const links = modules.map(({ name }) => `[${name}](${name}/README.md)`);
  const index = page(
    '# Reference',
    `Kinds, settings and rights, by module: ${links.join(', ')}.`,
    settingsSection('Settings of `authloom run`', moduleSettings, workerSettings),
    'A flag wins over its variable. Temporal is found by its standard variables: `TEMPORAL_ADDRESS`, ' +
      '`TEMPORAL_NAMESPACE`, `TEMPORAL_API_KEY`, `TEMPORAL_TLS*` and `TEMPORAL_PROFILE`.',
  );
  return [
    ['README.md', index],
    ...modules.flatMap((module): Page[] => [
      [`${module.name}/README.md`, modulePage(module)],
      ...module.definitions.map((definition): Page => [
        `${module.name}/${titleOf(definition)}.md`,
        kindPage(definition),
      ]),
    ]),
  ];
}
