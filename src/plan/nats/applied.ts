// A server stores any valid JWT, and leaves out what it cannot carry out. This tells what it has left out.
import { digest } from '../../api/fingerprint.ts';
import type { Account } from '../../api/nats/account-schema.ts';
import type { AccountClaims, ImportClaim } from '../../api/nats/claims.ts';
import type { AppliedAccount } from '../../api/nats/view.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import { someOf } from '../plan.ts';
import { shownClaimsOf } from './account.ts';
import { whyUnmatched } from './imports.ts';
import { tiersOf } from './limits.ts';

const RETRY_SECONDS = { first: 15, longest: 300 };

type Import = Pick<ImportClaim, 'account' | 'type' | 'subject'>;

export interface Shortfall {
  /** The JWT's imports that some node does not run. */
  unserved: ImportClaim[];
  /** Those among them that their exporter does offer. */
  dropped: ImportClaim[];
  quotaRefused: boolean;
}

export const NO_SHORTFALL: Shortfall = { unserved: [], dropped: [], quotaRefused: false };

export const importDigest = ({ account, type, subject }: Import): string => digest([account, type, subject]);

const storageOf = ({ nats: { limits = {} } }: AccountClaims): number[] =>
  [limits, ...Object.values(tiersOf(limits))].flatMap((one) =>
    [one.disk_storage ?? 0, one.mem_storage ?? 0].map(Number),
  );

const hasQuota = (live: AccountClaims): boolean => storageOf(live).some((bytes) => bytes > 0);

/** Any other account is spared the question, and the server the loading. */
export const mayFallShort = (live: AccountClaims): boolean => !!live.nats.imports?.length || hasQuota(live);

export const runsAll = (node?: AppliedAccount): boolean => !!node?.complete && !node.hasInvalidImport;

function lackedBy(node: AppliedAccount, { nats: { imports = [] } }: AccountClaims): ImportClaim[] {
  if (runsAll(node)) return [];
  const key = ({ account, type }: Import, subjects: string[]): string =>
    [account, type, ...[...new Set(subjects)].sort()].join(' ');
  const inForce = new Set(node.imports.map((rule) => key(rule, rule.subjects)));
  return imports.filter((rule) => {
    const { subject = '', local_subject: local = subject } = rule;
    // The server rewrites functions and the old field `to`, so such an import is known only by its exporter.
    if ('to' in rule || (subject + local).includes('{{'))
      return !node.imports.some(({ account, type }) => account === rule.account && type === rule.type);
    return !inForce.has(key(rule, [subject, local.replace(/(?<=^|\.)\$\d+(?=\.|$)/g, '*')]));
  });
}

function refusesQuota(node: AppliedAccount, live: AccountClaims, lacksImports: boolean): boolean {
  const [disk = 0, memory = 0] = storageOf(live);
  if (node.complete || storageOf(live).every((bytes) => bytes === 0)) return false;
  // One flag stands for both faults.
  if (!lacksImports) return hasQuota(live) || !node.jetStream;
  const { reserved } = node;
  if (!reserved) return false;
  return (
    !node.jetStream || (disk > 0 && disk !== reserved.disk) || (memory > 0 && memory !== reserved.memory)
  );
}

/** `exporters` are the JWTs that the same servers have, by ID. They alone decide while no node has loaded the account. */
export function shortfallOf(
  live: AccountClaims,
  nodes: (AppliedAccount | undefined)[],
  exporters: Map<string, AccountClaims | undefined>,
): Shortfall {
  const exports = new Map([...exporters].map(([id, jwt]) => [id, (jwt && shownClaimsOf(jwt).exports) ?? []]));
  const isOffered = ({ account = '', type = 'stream', subject = '' }: ImportClaim): boolean =>
    !whyUnmatched({ account, type, subject }, live.sub, exports.get(account) ?? []);
  const { imports = [] } = live.nats;
  const loaded = nodes.filter((node) => !!node).map((node) => ({ node, lacked: lackedBy(node, live) }));
  if (loaded.length === 0) return { ...NO_SHORTFALL, unserved: imports.filter((rule) => !isOffered(rule)) };
  const lacked = new Set(loaded.flatMap((one) => one.lacked));
  const unserved = imports.filter((rule) => lacked.has(rule));
  return {
    unserved,
    dropped: unserved.filter(isOffered),
    quotaRefused: loaded.some((one) => refusesQuota(one.node, live, one.lacked.length > 0)),
  };
}

export const isFault = ({ dropped, quotaRefused }: Shortfall): boolean => quotaRefused || dropped.length > 0;

export function importDropped(rules: Import[], pollMs?: number): Problem {
  const named = someOf([...new Set(rules.map(({ subject }) => `"${subject}"`))]);
  return wait(
    'ImportDropped',
    `The server has dropped the import of ${named}, as it does for a cycle of imports or a revoked activation token. To break a cycle, remove an import, or let each account export subjects of its own.`,
    pollMs,
  );
}

/** A server weighs a JWT only when it arrives, so it is pushed again: at first soon, then after as long as has passed. */
export function retryOf(
  account: Account,
  live: AccountClaims,
  now: number,
): { isDue: boolean; pollMs: number } {
  const ready = conditionOf(account, 'Ready');
  const since = ready?.status === 'False' ? Date.parse(ready.lastTransitionTime ?? '') / 1000 : now;
  const pushedAt = live.iat ?? 0;
  const pause = Math.min(Math.max(pushedAt - since || 0, RETRY_SECONDS.first), RETRY_SECONDS.longest);
  const left = Math.min(pushedAt + pause - now, pause);
  return { isDue: left <= 0, pollMs: (left > 0 ? left : RETRY_SECONDS.longest) * 1000 };
}

export function faultsOf({ dropped, quotaRefused }: Shortfall, system: string, pollMs?: number): Problem[] {
  const quota = `The server of ${system} refuses the account's JetStream quota, so JetStream is off or keeps its earlier quota. Lower spec.jetStreamLimits, or give the server storage for the quotas of all its accounts.`;
  return [
    ...(quotaRefused ? [wait('QuotaRefused', quota, pollMs)] : []),
    ...(dropped.length > 0 ? [importDropped(dropped, pollMs)] : []),
  ];
}
