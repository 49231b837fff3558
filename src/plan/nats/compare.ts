import type { AccountClaims, Claims } from '../../api/nats/claims.ts';
import type { Change } from '../../api/plan.ts';
import { isMap } from '../status.ts';
import { withoutStamp } from './stamp.ts';

export const byText = (a = '', b = ''): number => (a < b ? -1 : a > b ? 1 : 0);

/**
 * One spelling for what NATS reads as the same: zero values are dropped, and keys and lists sorted,
 * since no list in a JWT has an order that matters.
 */
export function normalForm(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(normalForm).map((item) => ({ item, text: JSON.stringify(item) }));
    return items.length > 0
      ? items.sort((a, b) => byText(a.text, b.text)).map(({ item }) => item)
      : undefined;
  }
  if (!isMap(value)) return value || undefined;
  const fields = Object.entries(value)
    // An empty `resp` still forbids publishing.
    .map(([key, field]) => [key, normalForm(field) ?? (key === 'resp' && field ? {} : undefined)] as const)
    .filter(([, field]) => field !== undefined)
    .sort(([a], [b]) => byText(a, b));
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

export const isSame = (a: unknown, b: unknown): boolean =>
  JSON.stringify(normalForm(a)) === JSON.stringify(normalForm(b));

/** The fields of a JWT that decide something, in one flat map. */
export function contentOf(claims: Claims<object>): Record<string, unknown> {
  const { iat, jti, aud, nats, sub, ...outer } = claims as Claims<object> & { aud?: string };
  const { type, version, tags, authloom_set_aside, ...inner } = nats as AccountClaims['nats'];
  return { ...inner, ...outer, tags: withoutStamp(tags), id: sub };
}

/** The names of the fields in which two JWTs differ. */
export function differences(live: Claims<object>, wanted: Claims<object>): string[] {
  const [a, b] = [contentOf(live), contentOf(wanted)];
  return Object.keys({ ...a, ...b })
    .filter((field) => !isSame({ [field]: a[field] }, { [field]: b[field] }))
    .sort();
}

/** Limits and revocations by name, and mappings and rules by subject. An import's token is a secret. */
function partsOf(field: string, value: unknown = {}): Record<string, unknown> {
  if (!['limits', 'revocations', 'mappings', 'exports', 'imports'].includes(field))
    return { [field]: normalForm(value) };
  const parts = Array.isArray(value)
    ? value.filter(isMap).map(({ subject, token, ...rule }) => [subject, normalForm(rule)])
    : Object.entries(value ?? {});
  return Object.fromEntries(parts.map(([name, part]) => [`${field}.${name}`, part]));
}

/** The differences between two JWTs, with their values. */
export function claimChanges(live: Claims<object>, wanted: Claims<object>): Change[] {
  const [had, next] = [contentOf(live), contentOf(wanted)];
  return differences(live, wanted).flatMap((name) => {
    const [from, to] = [partsOf(name, had[name]), partsOf(name, next[name])];
    const parts = Object.keys({ ...from, ...to }).filter((part) => !isSame(from[part], to[part]));
    return (parts.length > 0 ? parts : [name]).map((field) => ({ field, from: from[field], to: to[field] }));
  });
}
