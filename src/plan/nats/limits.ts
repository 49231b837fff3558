import type { ShownClaims } from '../../api/nats/account-schema.ts';
import { NO_NATS_LIMITS, type Limits } from '../../api/nats/claims.ts';
import { stall } from '../../api/problem.ts';

const UNLIMITED = -1;

// A server compares each export with every other, and takes no other account's JWT meanwhile.
export const MOST_RULES = 1000;
// With these, a JWT fits into one NATS message and its claims into one Kubernetes object.
export const MOST_RULE_BYTES = 200_000;
export const MOST_REVOCATIONS = 3500;
const LONGEST_TEXT = 1024;

export const bytesOf = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length;

/** The first text or list in a spec that is too long. */
export function sizeFault(value: unknown, path = 'spec'): string | undefined {
  if (typeof value === 'string' && value.length > LONGEST_TEXT)
    return `${path} has more than ${LONGEST_TEXT} characters.`;
  if (typeof value !== 'object' || value === null) return undefined;
  const fields = Object.entries(value);
  if (fields.length > MOST_RULES) return `${path} has more than ${MOST_RULES} entries.`;
  return fields.map(([name, field]) => sizeFault(field, `${path}.${name}`)).find(Boolean);
}

export function checkSize(spec: object): void {
  const fault = sizeFault(spec);
  if (fault) throw stall('LimitExceeded', `${fault} Shorten it.`);
}

const NO_ACCOUNT_LIMITS = {
  imports: UNLIMITED,
  exports: UNLIMITED,
  wildcards: true,
  conn: UNLIMITED,
  leaf: UNLIMITED,
};
const NO_JETSTREAM_LIMITS = {
  memStorage: UNLIMITED,
  diskStorage: UNLIMITED,
  streams: UNLIMITED,
  consumer: UNLIMITED,
  maxAckPending: UNLIMITED,
};
const NO_STREAM_SIZES = { memMaxStreamBytes: 0, diskMaxStreamBytes: 0 };

export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, '_$&').toLowerCase();
const hasStorage = (limits: Limits): boolean => Boolean(limits.mem_storage || limits.disk_storage);

export function checkLimits(groups: Record<string, Limits | undefined>): void {
  for (const [group, limits = {}] of Object.entries(groups)) {
    for (const [name, value] of Object.entries(limits)) {
      if (typeof value === 'boolean' || (Number.isSafeInteger(value) && value >= UNLIMITED)) continue;
      throw stall('InvalidLimits', `spec.${group}.${name} must be from 0 to 2^53 - 1, or -1 for no limit.`);
    }
  }
}

/** The one flat map that a JWT has. A limit left out of it would be 0, so each is written. */
export function limitsOf(spec: ShownClaims): Limits {
  const { jetStreamEnabled, accountLimits, natsLimits, jetStreamLimits } = spec;
  checkLimits({ accountLimits, natsLimits, jetStreamLimits });
  const all = {
    ...NO_NATS_LIMITS,
    ...NO_ACCOUNT_LIMITS,
    ...(jetStreamEnabled !== false && NO_JETSTREAM_LIMITS),
    ...natsLimits,
    ...accountLimits,
    ...jetStreamLimits,
  };
  const limits = Object.fromEntries(Object.entries(all).map(([name, value]) => [snakeCase(name), value]));
  if (jetStreamEnabled === undefined || jetStreamEnabled === hasStorage(limits)) return limits;
  throw stall(
    'InvalidLimits',
    jetStreamEnabled
      ? 'spec.jetStreamEnabled is true, but spec.jetStreamLimits allows no storage. Raise memStorage or diskStorage.'
      : 'spec.jetStreamEnabled is false, but spec.jetStreamLimits allows storage. Set memStorage and diskStorage to 0.',
  );
}

/** The groups that limit something. Each is whole, because the API server would fill in what is missing. */
export function shownLimits(limits: Limits = {}): ShownClaims {
  const read = <Group extends Limits>(defaults: Group): Group => {
    const valueOf = (name: string): unknown =>
      limits[snakeCase(name)] ?? (typeof defaults[name] === 'boolean' ? false : 0);
    return Object.fromEntries(Object.keys(defaults).map((name) => [name, valueOf(name)])) as Group;
  };
  const ifLimiting = <Group extends Limits>(defaults: Group): Group | undefined => {
    const group = read(defaults);
    return Object.keys(group).some((name) => group[name] !== defaults[name]) ? group : undefined;
  };

  const jetStream = read({ ...NO_JETSTREAM_LIMITS, ...NO_STREAM_SIZES, maxBytesRequired: false });
  // For the size of one stream, 0 means no limit too.
  const sizes = {
    memMaxStreamBytes: jetStream.memMaxStreamBytes || UNLIMITED,
    diskMaxStreamBytes: jetStream.diskMaxStreamBytes || UNLIMITED,
  };
  return {
    jetStreamEnabled: hasStorage(limits) || 'tiered_limits' in limits,
    accountLimits: ifLimiting(NO_ACCOUNT_LIMITS),
    natsLimits: ifLimiting(NO_NATS_LIMITS),
    jetStreamLimits: Object.values(jetStream).some(Boolean) ? { ...jetStream, ...sizes } : undefined,
  };
}
