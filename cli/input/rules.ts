import { Environment } from '@marcbachmann/cel-js';
import type { OpenApiSchema } from '../../src/api/crd.ts';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Rule } from '../../src/api/schema.ts';
import { isMap } from '../../src/plan/status.ts';
import type { Flaw, Path } from './documents.ts';

const cel = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
});
const programs = new Map<string, (variables: object) => unknown>();

// Kubernetes spells a field that is a word of CEL as __word__.
const unescaped = (rule: string): string => rule.replace(/\.__([a-z]+)__\b/g, '.$1');

/** CEL tells integers from other numbers. */
function forCel(value: unknown): unknown {
  if (Number.isInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(forCel);
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, forCel(field)]));
}

/** Undefined for a rule that only the API server can judge, such as one with Kubernetes' own functions. */
export function holds(rule: string, self: unknown, oldSelf?: unknown): boolean | undefined {
  if (oldSelf === undefined && rule.includes('oldSelf')) return true;
  try {
    const program = programs.get(rule) ?? cel.parse(unescaped(rule));
    programs.set(rule, program);
    return program({ self: forCel(self), oldSelf: forCel(oldSelf) }) === true;
  } catch {
    return undefined;
  }
}

function repeats(schema: OpenApiSchema, list: unknown[], path: Path): Flaw[] {
  const type = schema['x-kubernetes-list-type'];
  if (type !== 'set' && type !== 'map') return [];
  const keys = schema['x-kubernetes-list-map-keys'] as string[] | undefined;
  const seen = new Set<string>();
  return list.flatMap((item, at) => {
    const identity = canonical(keys && isMap(item) ? keys.map((key) => item[key]) : item);
    const repeated = seen.has(identity);
    seen.add(identity);
    return repeated ? [{ path: [...path, at], message: 'repeats an earlier entry.' }] : [];
  });
}

/** The CRD's CEL rules and unique lists, on a value that has the right shape. */
export function brokenRules(schema: OpenApiSchema, value: unknown, old?: unknown, path: Path = []): Flaw[] {
  const own = ((schema['x-kubernetes-validations'] ?? []) as Rule[])
    .filter(({ rule }) => holds(rule, value, old) === false)
    .map(({ message, fieldPath = '' }) => ({ path: [...path, ...fieldPath.split('.').slice(1)], message }));

  if (Array.isArray(value)) {
    const inner = value.flatMap((item, at) =>
      brokenRules(schema.items ?? {}, item, undefined, [...path, at]),
    );
    return [...own, ...repeats(schema, value, path), ...inner];
  }
  if (!isMap(value)) return own;
  const inner = Object.entries(value).flatMap(([name, field]) => {
    const known = schema.properties?.[name] ?? schema.additionalProperties;
    const before = isMap(old) ? old[name] : undefined;
    return typeof known === 'object' ? brokenRules(known, field, before, [...path, name]) : [];
  });
  return [...own, ...inner];
}
