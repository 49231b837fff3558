import type { z } from 'zod';
import { workerSettings } from '../worker/settings.ts';
import { openApiOf, type OpenApiSchema } from '../src/api/crd.ts';
import type { Module } from '../src/api/module.ts';
import { rulesFor } from '../src/api/rbac.ts';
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
  const choices = schema.enum ?? schema.items?.enum;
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

function kindPage({ kind, description, spec, status, flat, rules = [] }: Definition): string {
  const specSchema = openApiOf(spec);
  const fields = fieldsOf(specSchema);
  const statusRows = fieldsOf(openApiOf(status)).map(({ path, schema }) => [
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
    `# ${kind.kind}`,
    `${prose(description)} ${code(apiVersionOf(kind))}, ${kind.namespaced ? 'namespaced' : 'cluster-scoped'}.`,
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

function modulePage(module: Module): string {
  const rights = rulesFor(module).map((rule) => [
    codes(rule.resources ?? rule.nonResourceURLs ?? []) +
      (rule.resourceNames ? ` (only ${codes(rule.resourceNames)})` : ''),
    codes((rule.apiGroups ?? []).filter(Boolean)),
    rule.verbs.join(', '),
  ]);
  const kinds = module.definitions.map(({ kind: { kind }, description }) => [
    `[${kind}](${kind}.md)`,
    description,
  ]);
  return page(
    `# Reference: the ${code(module.name)} module`,
    section('Kinds', ['Kind', 'Meaning'], kinds),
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
        `${module.name}/${definition.kind.kind}.md`,
        kindPage(definition),
      ]),
    ]),
  ];
}
