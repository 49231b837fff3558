import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { z } from 'zod';
import { crdOf, openApiOf, withInner, type OpenApiSchema } from '../../src/api/crd.ts';
import { freeObject, namespaceName, objectName, stringMap, type Definition } from '../../src/api/schema.ts';
import { isMap } from '../../src/plan/status.ts';
import type { Flaw, Path } from './documents.ts';
import { brokenRules } from './rules.ts';
import { nearest } from './spelling.ts';

const SERVER_FIELDS = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'deletionTimestamp', 'selfLink'],
  ...['deletionGracePeriodSeconds', 'managedFields'],
];
const labelValue = z
  .string()
  .max(63)
  .regex(/^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/);
const METADATA = openApiOf(
  z.object({
    name: objectName,
    generateName: z.string().optional(),
    namespace: namespaceName.optional(),
    labels: z.record(z.string(), labelValue).optional(),
    annotations: stringMap.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(freeObject).optional(),
    ...Object.fromEntries(SERVER_FIELDS.map((field) => [field, z.unknown().optional()])),
  }),
);

/** The schema of a whole object in a CRD, at one version. */
export function schemaIn(crd: object, version: string): OpenApiSchema | undefined {
  const { spec } = crd as { spec: { versions: { name: string; schema?: Record<string, OpenApiSchema> }[] } };
  return spec.versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema;
}

/** As JSON Schema, refusing unknown fields as kubectl does. */
function strict(schema: OpenApiSchema): OpenApiSchema {
  const result = withInner(schema, strict);
  for (const bound of ['Minimum', 'Maximum']) {
    const exclusive = `exclusive${bound}`;
    if (typeof result[exclusive] === 'boolean')
      result[exclusive] = result[exclusive] ? result[bound.toLowerCase()] : undefined;
  }
  if (schema.properties)
    result.additionalProperties ??= schema['x-kubernetes-preserve-unknown-fields'] === true;
  return result;
}

/** Drops empty fields, as the API server does, and finds the numbers that would be rounded. */
function tidy(value: unknown, schema: OpenApiSchema | undefined, path: Path): Flaw[] {
  if (typeof value === 'bigint') {
    const advice = schema?.type === 'integer' ? 'Use a smaller one.' : 'Put it in quotes.';
    return [{ path, message: `is a number too long to be kept exactly. ${advice}` }];
  }
  if (Array.isArray(value)) return value.flatMap((item, at) => tidy(item, schema?.items, [...path, at]));
  if (!isMap(value)) return [];
  const { properties = {}, additionalProperties: others } = schema ?? {};
  return Object.entries(value).flatMap(([name, field]) => {
    const known = Object.hasOwn(properties, name) ? properties[name] : others;
    const fieldSchema = typeof known === 'object' ? known : undefined;
    if (field === null && fieldSchema && !fieldSchema.nullable) Reflect.deleteProperty(value, name);
    return tidy(field, fieldSchema, [...path, name]);
  });
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
};

function flawOf({ instancePath, keyword, params, data, parentSchema, message }: ErrorObject): Flaw {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));
  if (keyword === 'required')
    return { path: [...path, String(params.missingProperty)], message: 'is required.' };
  if (keyword === 'enum') return { path, message: `must be one of ${params.allowedValues.join(', ')}.` };
  if (keyword === 'additionalProperties') {
    const name = String(params.additionalProperty);
    const meant = nearest(name, Object.keys(parentSchema?.properties ?? {}));
    return {
      path: [...path, name],
      message: `is not a known field.${meant ? ` Did you mean ${meant}?` : ''}`,
    };
  }
  if (keyword === 'pattern' && String(params.pattern).startsWith('^[a-z0-9]([-a-z0-9]*[a-z0-9])?'))
    return { path, message: 'must be a Kubernetes name: lower-case letters and digits, joined by dashes.' };
  if (keyword !== 'type') return { path, message: `${message?.replace('NOT', 'not')}.` };
  const unquoted = params.type === 'string' && typeof data !== 'object';
  return {
    path,
    message: `must be ${TYPE_NAMES[params.type] ?? params.type}.${unquoted ? ' Put it in quotes.' : ''}`,
  };
}

const ajv = new Ajv({
  allErrors: true,
  verbose: true,
  useDefaults: true,
  strict: false,
  logger: false,
  unicodeRegExp: false,
  formats: { 'date-time': /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i },
});
const compiled = new Map<Definition, { schema: OpenApiSchema; validate: ValidateFunction }>();

function compile(definition: Definition): { schema: OpenApiSchema; validate: ValidateFunction } {
  const whole = schemaIn(crdOf(definition), definition.kind.version);
  const schema = { ...whole, properties: { ...whole?.properties, metadata: METADATA, status: {} } };
  const entry = { schema, validate: ajv.compile(strict(schema)) };
  compiled.set(definition, entry);
  return entry;
}

/**
 * What the API server would refuse, and numbers that it would let through to be rounded later. Fills in
 * the object's defaults. With the `previous` object, the rules on changes are checked too.
 */
export function admit(definition: Definition, object: Record<string, unknown>, previous?: object): Flaw[] {
  const { schema, validate } = compiled.get(definition) ?? compile(definition);
  delete object.status;
  object.metadata ??= {};
  const rounded = tidy(object, schema, []);
  const errors = validate(object) ? [] : (validate.errors ?? []);
  const flaws = [...rounded, ...errors.filter(({ data }) => typeof data !== 'bigint').map(flawOf)];
  return flaws.length > 0 ? flaws : brokenRules(schema, object, previous);
}
