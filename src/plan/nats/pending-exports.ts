// Objects that are applied together reach the server one by one. An import that is merely first is no cause for a Warning.
import { objectKey } from '../../api/fingerprint.ts';
import { isPaused } from '../../api/kind.ts';
import type { Account, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import { ACCOUNT, isObserved, labelledId } from '../../api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../api/nats/rule-schema.ts';
import type { Plan } from '../../api/plan.ts';
import { factsOf, waitFor, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type KubeObject } from '../../api/resource.ts';
import { importDigest, importDropped } from './applied.ts';
import { whyUnmatched } from './imports.ts';
import { MOST_RULES } from './limits.ts';
import { EXPORTER_PENDING } from './present.ts';

export interface Link {
  rule: ImportRule;
  exporter: Account;
}

const NONE: ExportRule[] = [];

/** Whether a pass over the present spec has given one of these conditions that reason. */
const says = (object: KubeObject, reasons: Record<string, string>): boolean =>
  Object.entries(reasons).some(([type, reason]) => {
    const found = conditionOf(object, type);
    return found?.reason === reason && found.observedGeneration === object.metadata.generation;
  });

const isAtWork = (object: KubeObject): boolean => !isPaused(object) && !object.metadata.deletionTimestamp;

const covers = (exports: ExportRule[], rule: ImportRule, importer: Account): boolean =>
  exports.length <= MOST_RULES && !whyUnmatched(rule, labelledId(importer) ?? '', exports);

/** Those whose exporter has no such export in its JWT, and is at work. */
export const awaitingExports = (importer: Account, links: Link[]): Link[] =>
  links.filter(
    ({ rule, exporter }) =>
      !covers(exporter.status?.claims?.exports ?? NONE, rule, importer) &&
      isAtWork(exporter) &&
      !isObserved(exporter) &&
      !says(exporter, { Ready: 'Errored' }),
  );

/** A wait, if one of these links has an export that is declared and only has yet to be pushed. */
export function pendingExport(
  importer: Account,
  awaiting: Link[],
  children: AccountExport[],
): Problem | undefined {
  const offered = children.filter(
    (child) =>
      isAtWork(child) &&
      !says(child, { ValidRules: 'Invalid', AdoptedByAccount: 'Failed', BoundToAccount: 'Conflict' }),
  );
  const link = awaiting.find(({ rule, exporter: { spec, metadata } }) => {
    const own = offered.filter(
      (child) => child.metadata.namespace === metadata.namespace && child.spec.accountName === metadata.name,
    );
    return [spec.exports ?? NONE, ...own.map((child) => child.spec.rules)].some((exports) =>
      covers(exports, rule, importer),
    );
  });
  if (!link) return undefined;
  const { metadata } = link.exporter;
  const message = `${describe(ACCOUNT, metadata)} has yet to push its export of "${link.rule.subject}". See its conditions.`;
  return waitFor(objectKey(ACCOUNT, metadata), EXPORTER_PENDING, message);
}

export const linksOf = ({ spec }: AccountImport, exporter: Account): Link[] =>
  spec.rules.map((rule) => ({ rule: { ...rule, account: labelledId(exporter) }, exporter }));

/** An AccountImport whose rules are in the JWT is Ready only if the server can run them. */
export function unlessUnusable(adopted: Plan, importer: Account, links: Link[], pending?: Problem): Plan {
  const digests = new Set(importer.status?.server?.droppedImports);
  const dropped = links.map(({ rule }) => rule).filter((rule) => digests.has(importDigest(rule)));
  const problem = dropped.length > 0 ? importDropped(dropped) : pending;
  return problem ? { now: { ...adopted.now, events: [] }, problems: factsOf(problem) } : adopted;
}
