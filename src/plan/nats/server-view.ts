// The part of an Account's plan that rests on what its servers say, once they have its JWT.
import { digest } from '../../api/fingerprint.ts';
import { beside, isObserved, labelledId } from '../../api/nats/kinds.ts';
import type { ServerStatus } from '../../api/nats/shared-schema.ts';
import type { ImportClaim } from '../../api/nats/claims.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, factsOf, unlessProblem } from '../../api/problem.ts';
import { pathOf } from '../../api/resource.ts';
import type { SeenAccount, Survey } from './account-survey.ts';
import { faultsOf, importDigest, isFault, mayFallShort, retryOf, type Shortfall } from './applied.ts';
import { jwtOn } from './home.ts';
import { importWarning } from './imports.ts';
import type { Link } from './pending-exports.ts';
import { inNats } from './steps.ts';

export interface SeenServer {
  /** For clients, or why this namespace may not learn it. */
  url?: string | Problem;
  maxControlLine?: number;
  shortfall?: Shortfall | Problem;
  /** An export that it imports is on its way to the server. */
  pending?: Problem;
}

type Seen = SeenAccount & SeenServer;

/** During a migration the accounts are on their way, and one that is being deleted has nothing to promise. */
export const needsView = ({ account, home, live }: SeenAccount): boolean =>
  !!live && mayFallShort(live) && !home.hold && !account.metadata.deletionTimestamp;

/** Those of these imports that stand in the Account's own spec, each with its exporter. */
export function linksAmong({ account, rules }: SeenAccount, imports: ImportClaim[] = []): Link[] {
  const wanted = new Set(imports.map(importDigest));
  if (wanted.size === 0 || rules instanceof Problem || isObserved(account)) return [];
  return (account.spec.imports ?? []).flatMap(({ accountRef, ...given }) => {
    const exporter = rules.exporters.get(pathOf(beside(account, accountRef)));
    const rule = { ...given, account: labelledId(exporter) };
    return exporter && wanted.has(importDigest(rule)) ? { rule, exporter } : [];
  });
}

/** An exporter's status lags behind the server, so it only explains what the server lacks. */
export function warningOf(seen: Seen, fromStatus?: string): string | undefined {
  const { account, shortfall, pending } = seen;
  if (!fromStatus || !shortfall) return fromStatus;
  // Nor is it announced while Ready has something else to say, or each pass would announce it again.
  if (shortfall instanceof Problem || isFault(shortfall) || pending) return undefined;
  return importWarning(account, linksAmong(seen, shortfall.unserved));
}

/** Undefined leaves status as it is. */
export function serverStatusOf({ account, url, maxControlLine, shortfall }: Seen): ServerStatus | undefined {
  if (url === undefined && maxControlLine === undefined) return undefined;
  const dropped =
    shortfall instanceof Problem
      ? account.status?.server?.droppedImports
      : shortfall?.dropped.map(importDigest);
  return {
    urlDigest: unlessProblem(url) && digest(url),
    maxControlLine,
    droppedImports: dropped?.length ? dropped : undefined,
  };
}

export function planShortfall(seen: Seen, { wanted, managed }: Survey): Plan {
  const { account, home, live, shortfall, pending, now } = seen;
  if (!live || !shortfall || shortfall instanceof Problem || !isFault(shortfall))
    return { problems: factsOf(shortfall, pending) };
  const { isDue, pollMs } = retryOf(account, live, now);
  const problems = factsOf(...faultsOf(shortfall, home.system.name, pollMs));
  if (!isDue || !wanted || !managed) return { problems };
  const push = inNats('pushNatsAccount', 'update', jwtOn(home.system), {
    args: { claims: digest(wanted), since: live.iat },
    summary: `Push the JWT to ${home.system.name} again, which runs only part of it`,
  });
  return { steps: [push], problems, again: true };
}
