import type { JetStreamLimits, ShownClaims } from '../../api/nats/account-schema.ts';
import { NO_NATS_LIMITS, type Limits, type Tiers } from '../../api/nats/claims.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { snakeCase } from './spelling.ts';

const UNLIMITED = -1;

// A server compares each export with every other, and takes no other account's JWT meanwhile.
export const MOST_RULES = 1000;
// With these, a JWT fits into one NATS message and its claims into one Kubernetes object.
export const MOST_RULE_BYTES = 200_000;
export const MOST_CLAIM_BYTES = 450_000;
const LONGEST_TEXT = 1024;

export const bytesOf = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length;

/** The first text or list in a spec that is too long. */
export function sizeFault(value: unknown, path = 'spec'): string | undefined {
  if (typeof value === 'string' && value.length > LONGEST_TEXT)
    return `${path} has more than ${LONGEST_TEXT} characters.`;
  if (typeof value !== 'object' || value === null) return undefined;
  const fields = Object.entries(value);
  if (fields.length > MOST_RULES) return `${path} has more than ${MOST_RULES} entries.`;
  if (fields.some(([name]) => name.length > LONGEST_TEXT))
    return `${path} has a key of more than ${LONGEST_TEXT} characters.`;
  return fields.map(([name, field]) => sizeFault(field, `${path}.${name}`)).find(Boolean);
}

export function checkSize(spec: object): void {
  const fault = sizeFault(spec);
  if (fault) throw stall('LimitExceeded', `${fault} Shorten it.`);
}

export const invalid = (field: string, fault: string): Problem =>
  stall('InvalidSpec', `spec.${field} is invalid: ${fault}. Correct it.`);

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
const NO_STREAM_SIZES = { memMaxStreamBytes: UNLIMITED, diskMaxStreamBytes: UNLIMITED };
const OPEN_JETSTREAM = { ...NO_JETSTREAM_LIMITS, ...NO_STREAM_SIZES, maxBytesRequired: false };

const inJwt = (limits: object): Tiers[string] =>
  Object.fromEntries(Object.entries(limits).map(([name, value]) => [snakeCase(name), value]));

/** Every limit on JetStream, as a JWT without JetStream has it. */
export const NO_JETSTREAM = inJwt(
  Object.fromEntries(Object.entries(OPEN_JETSTREAM).map(([name, value]) => [name, value && 0])),
);
export const LIMIT_NAMES = [
  ...Object.keys(inJwt({ ...NO_NATS_LIMITS, ...NO_ACCOUNT_LIMITS, ...OPEN_JETSTREAM })),
  ...['disallow_bearer', 'tiered_limits'],
];

export const tiersOf = (limits: Limits = {}): Tiers => (limits.tiered_limits ?? {}) as Tiers;

export const hasStorage = (limits: Limits): boolean =>
  [limits, ...Object.values(tiersOf(limits))].some((one) => one.mem_storage || one.disk_storage);

export function checkLimits(groups: Record<string, Tiers[string] | undefined>): void {
  for (const [group, limits = {}] of Object.entries(groups)) {
    for (const [name, value] of Object.entries(limits)) {
      if (typeof value === 'boolean' || (Number.isSafeInteger(value) && value >= UNLIMITED)) continue;
      throw stall('InvalidLimits', `spec.${group}.${name} must be from 0 to 2^53 - 1, or -1 for no limit.`);
    }
  }
}

function tieredLimitsOf({ tieredLimits = {}, jetStreamLimits }: ShownClaims): Tiers | undefined {
  const tiers = Object.entries(tieredLimits);
  if (tiers.length === 0) return undefined;
  if (jetStreamLimits)
    throw stall('InvalidLimits', 'spec.tieredLimits takes the place of spec.jetStreamLimits. Remove one.');
  for (const [tier, limits] of tiers) {
    if (!/^R[1-5]$/.test(tier))
      throw stall('InvalidLimits', `spec.tieredLimits has the tier "${tier}". Name it R1 to R5.`);
    checkLimits({ [`tieredLimits.${tier}`]: limits });
  }
  return Object.fromEntries(tiers.map(([tier, limits]) => [tier, inJwt({ ...OPEN_JETSTREAM, ...limits })]));
}

/** The one flat map that a JWT has. A limit left out of it would be 0, so each is written. */
export function limitsOf(spec: ShownClaims): Limits {
  const { jetStreamEnabled, accountLimits, natsLimits, jetStreamLimits } = spec;
  checkLimits({ accountLimits, natsLimits, jetStreamLimits });
  const tiers = tieredLimitsOf(spec);
  const open = jetStreamLimits ? OPEN_JETSTREAM : NO_JETSTREAM_LIMITS;
  const limits: Limits = {
    ...inJwt({ ...NO_NATS_LIMITS, ...NO_ACCOUNT_LIMITS, ...natsLimits, ...accountLimits }),
    ...inJwt({ ...(jetStreamEnabled !== false && !tiers && open), ...jetStreamLimits }),
    ...(tiers && { tiered_limits: tiers }),
  };
  if (jetStreamEnabled === undefined || jetStreamEnabled === hasStorage(limits)) return limits;
  const field = tiers ? 'spec.tieredLimits' : 'spec.jetStreamLimits';
  throw stall(
    'InvalidLimits',
    jetStreamEnabled
      ? `spec.jetStreamEnabled is true, but ${field} allows no storage. Raise memStorage or diskStorage.`
      : `spec.jetStreamEnabled is false, but ${field} allows storage. Set memStorage and diskStorage to 0.`,
  );
}

function groupIn<Group extends Limits>(limits: Limits, defaults: Group): Group {
  const valueOf = (name: string): unknown =>
    limits[snakeCase(name)] ?? (typeof defaults[name] === 'boolean' ? false : 0);
  return Object.fromEntries(Object.keys(defaults).map((name) => [name, valueOf(name)])) as Group;
}

function shownJetStream(limits: Limits): JetStreamLimits {
  const group = groupIn(limits, OPEN_JETSTREAM);
  // For the size of one stream, 0 means no limit too.
  return {
    ...group,
    memMaxStreamBytes: group.memMaxStreamBytes || UNLIMITED,
    diskMaxStreamBytes: group.diskMaxStreamBytes || UNLIMITED,
  };
}

/** The groups that limit something. Each is whole, because the API server would fill in what is missing. */
export function shownLimits(limits: Limits = {}): ShownClaims {
  const ifLimiting = <Group extends Limits>(defaults: Group): Group | undefined => {
    const group = groupIn(limits, defaults);
    return Object.keys(group).some((name) => group[name] !== defaults[name]) ? group : undefined;
  };
  const tiers = Object.entries(tiersOf(limits)).map(([tier, its]) => [tier, shownJetStream(its)] as const);
  return {
    jetStreamEnabled: hasStorage(limits),
    accountLimits: ifLimiting({
      ...NO_ACCOUNT_LIMITS,
      ...(limits.disallow_bearer && { disallowBearer: false }),
    }),
    natsLimits: ifLimiting(NO_NATS_LIMITS),
    jetStreamLimits: Object.keys(NO_JETSTREAM).some((name) => limits[name])
      ? shownJetStream(limits)
      : undefined,
    tieredLimits: tiers.length > 0 ? Object.fromEntries(tiers) : undefined,
  };
}
