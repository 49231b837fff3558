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

/** Rewrites what JSON Schema allows and a structural schema does not. */
function structural(schema: OpenApiSchema): OpenApiSchema {
  const { $schema, propertyNames, properties, items, additionalProperties, ...result } = schema;
  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  if (items) result.items = structural(items);
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, structural(field)]);
    result.properties = Object.fromEntries(fields);
  }
  if (typeof additionalProperties === 'object') {
    if (additionalProperties.type) result.additionalProperties = structural(additionalProperties);
    else result['x-kubernetes-preserve-unknown-fields'] = true;
  }
  return result;
}

export function openApiOf(schema: z.ZodType): OpenApiSchema {
  return structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as OpenApiSchema);
}

const VALUE_CHECK = /^(min|max|exclusive)|^(pattern|enum|required|x-kubernetes-validations)$/;

/** A status keeps its types and loses its checks: the controller that Authloom replaces may come back and write it. */
function unchecked({ properties, items, additionalProperties, ...schema }: OpenApiSchema): OpenApiSchema {
  const result: OpenApiSchema = Object.fromEntries(
    Object.entries(schema).filter(([key]) => !VALUE_CHECK.test(key)),
  );
  const required = schema['x-kubernetes-list-map-keys'] as string[] | undefined;
  if (items) result.items = { ...unchecked(items), ...(required && { required }) };
  if (properties)
    result.properties = Object.fromEntries(
      Object.entries(properties).map(([name, field]) => [name, unchecked(field)]),
    );
  if (typeof additionalProperties === 'object') result.additionalProperties = unchecked(additionalProperties);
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

function bodyOf({ flat, spec, status }: Definition): OpenApiSchema {
  const specSchema = openApiOf(spec);
  if (flat) return specSchema;
  return {
    required: specSchema.required ? ['spec'] : undefined,
    properties: {
      spec: specSchema.required ? specSchema : { ...specSchema, default: {} },
      status: { ...unchecked(openApiOf(status.extend(commonStatus))), default: { observedGeneration: -1 } },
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
