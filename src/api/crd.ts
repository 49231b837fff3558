import { z } from 'zod';
import { CRD } from './builtin.ts';
import { crdNameOf } from './kind.ts';
import { manifest, type Manifest } from './resource.ts';
import type { Column, Definition } from './schema.ts';

export interface OpenApiSchema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, OpenApiSchema>;
  items?: OpenApiSchema;
  additionalProperties?: OpenApiSchema | boolean;
  [keyword: string]: unknown;
}

const commonStatus = {
  conditions: z
    .array(
      z.object({
        type: z.string(),
        status: z.string(),
        reason: z.string(),
        message: z.string().optional(),
        observedGeneration: z.int().optional(),
        lastTransitionTime: z.string().meta({ format: 'date-time' }),
      }),
    )
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional(),
  sharedUses: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      'What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent.',
    ),
  // Without a value here, kstatus takes an object that nobody has looked at for a finished one.
  observedGeneration: z.int().default(-1),
};

/** A copy with `rewrite` applied to the schemas of its fields, items and values. */
export function withInner(
  schema: OpenApiSchema,
  rewrite: (inner: OpenApiSchema) => OpenApiSchema,
): OpenApiSchema {
  const { properties, items, additionalProperties, ...result } = schema;
  if (items) result.items = rewrite(items);
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, rewrite(field)]);
    result.properties = Object.fromEntries(fields);
  }
  if (typeof additionalProperties === 'object') result.additionalProperties = rewrite(additionalProperties);
  return result;
}

/** Rewrites what JSON Schema allows and a structural schema does not. */
function structural({ $schema, propertyNames, ...schema }: OpenApiSchema): OpenApiSchema {
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  const { additionalProperties: values, ...rest } = schema;
  if (typeof values !== 'object' || values.type) return withInner(schema, structural);
  return { ...withInner(rest, structural), 'x-kubernetes-preserve-unknown-fields': true };
}

export function openApiOf(schema: z.ZodType): OpenApiSchema {
  return structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as OpenApiSchema);
}

const VALUE_CHECK = /^(min|max|exclusive)|^(pattern|enum|required|x-kubernetes-validations)$/;

/** A status keeps its types and loses its checks: the controller that Authloom replaces may come back and write it. */
function unchecked(schema: OpenApiSchema): OpenApiSchema {
  const types = Object.entries(schema).filter(([key]) => !VALUE_CHECK.test(key));
  const result = withInner(Object.fromEntries(types), unchecked);
  const keys = schema['x-kubernetes-list-map-keys'] as string[] | undefined;
  if (result.items && keys) result.items.required = keys;
  return result;
}

const ready = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`;

function columnsOf({ flat, columns = [] }: Definition): Column[] {
  const age: Column = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  if (flat) return [...columns, age];
  return [
    { name: 'Ready', type: 'string', jsonPath: ready('status') },
    { name: 'Reason', type: 'string', jsonPath: ready('reason') },
    ...columns,
    age,
    { name: 'Message', type: 'string', jsonPath: ready('message'), priority: 1 },
  ];
}

const rotationStatus = {
  credentials: z
    .record(z.string(), z.looseObject({}))
    .optional()
    .describe(
      'For each credential: its last and next rotation, and the old ones that are still in their overlap.',
    ),
};

function bodyOf({ flat, spec, status, rotates }: Definition): OpenApiSchema {
  const specSchema = openApiOf(spec);
  if (flat) return specSchema;
  return {
    required: specSchema.required ? ['spec'] : undefined,
    properties: {
      spec: specSchema.required ? specSchema : { ...specSchema, default: {} },
      status: {
        ...unchecked(openApiOf(status.extend({ ...commonStatus, ...(rotates && rotationStatus) }))),
        default: { observedGeneration: -1 },
      },
    },
  };
}

export function crdOf(definition: Definition): Manifest {
  const { kind, description, categories = [], shortNames, rules } = definition;
  const { required, properties } = bodyOf(definition);
  const additionalPrinterColumns = columnsOf(definition);
  const openAPIV3Schema = {
    type: 'object',
    description,
    required,
    'x-kubernetes-validations': rules,
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      ...properties,
    },
  };
  const names = { kind: kind.kind, plural: kind.plural, shortNames, categories: ['authloom', ...categories] };
  const version = { name: kind.version, served: true, storage: true, subresources: { status: {} } };

  return manifest(
    CRD,
    { name: crdNameOf(kind), labels: { 'app.kubernetes.io/part-of': 'authloom' } },
    {
      spec: {
        group: kind.group,
        scope: kind.namespaced ? 'Namespaced' : 'Cluster',
        names,
        versions: [{ ...version, additionalPrinterColumns, schema: { openAPIV3Schema } }],
      },
    },
  );
}
