import type { Account, ExportRule, ImportRule } from '../../api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_SIGNER, BINDING, labelOf, labelledId } from '../../api/nats/kinds.ts';
import type { Findings } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { conditionOf, describe, type KubeObject } from '../../api/resource.ts';
import { consentTo, refusalOf, type Use } from '../consent.ts';
import { event } from '../plan.ts';
import { placeOf } from './rules.ts';
import { SubjectTree, tokensOf } from './subjects.ts';

const WARNINGS_SHOWN = 5;

type Import = Pick<ImportRule, 'account' | 'type' | 'subject'>;

export type ImportUse = Use & { owner: Account };

/** By exporter's ID, which is all that the server looks at: the uses of the Accounts that hold its keys. */
export type ImportUses = Map<string, ImportUse[]>;

/** Tells why an import must stay out of a JWT, if it must. `live` are those that its server has already. */
export function importCheck(
  importer: Account,
  usesById: ImportUses,
  live: Import[] = [],
): (rule: Import) => Problem | undefined {
  const place = (rule: Import): string[] => placeOf(rule, rule.account);
  const served = new SubjectTree(live, place);
  const shown = new SubjectTree<Import>(importer.status?.claims?.imports, place);
  return (rule) => {
    const uses = usesById.get(rule.account ?? '') ?? [];
    const consents = uses.map(consentTo);
    const isLive = served.containing(place(rule));
    // An inherited use does not grow to further subjects.
    const isInherited = consents.includes('Inherited') && (isLive ?? shown.containing(place(rule)));
    if (consents.includes('Allowed') || isInherited) return undefined;
    if (uses[0]) return refusalOf(uses[0]);
    // An exporter that was orphaned can give no consent, and has not withdrawn it either.
    if (isLive) return undefined;
    return wait(
      'ExporterMissing',
      `No Account holds the keys of ${rule.account}, from which "${rule.subject}" is imported. Create or observe that account, or remove the import.`,
    );
  };
}

const exportTrees = new WeakMap<ExportRule[], SubjectTree<ExportRule>>();

/** The export that covers an import. */
export function exportFor(rule: ImportRule, exports: ExportRule[] = []): ExportRule | undefined {
  const tree = exportTrees.get(exports) ?? new SubjectTree(exports, placeOf);
  exportTrees.set(exports, tree);
  return tree.containing(placeOf(rule));
}

/** Why the server will not connect an import to the exporter's rules, if it will not. */
export function whyUnmatched(
  rule: ImportRule,
  importerId: string,
  exports: ExportRule[],
): string | undefined {
  const match = exportFor(rule, exports);
  if (!match) return `has no ${rule.type} export that covers it`;
  const position = match.accountTokenPosition;
  if (position && tokensOf(rule.subject)[position - 1] !== importerId)
    return `requires the importer's ID as part ${position} of the subject`;
  return undefined;
}

function whyApart(importer: Account, exporter: Account): string | undefined {
  const homes = [importer, exporter].map((account) => labelOf(account, BINDING));
  if (homes[0] === homes[1]) return undefined;
  if (homes.every(Boolean)) return 'lives on another system';
  // An account with no binding is on the legacy system, once it has been pushed.
  return [importer, exporter].every((account) => labelOf(account, ACCOUNT_SIGNER))
    ? 'lives on another system, unless NATS_URL leads to the same servers'
    : undefined;
}

/** The server accepts an import that has no export, and then delivers nothing. */
export function importWarning(importer: Account, imports: { rule: ImportRule; exporter: Account }[]): string {
  const warnings = imports.flatMap(({ rule, exporter }) => {
    const why =
      whyUnmatched(rule, labelledId(importer) ?? '', exporter.status?.claims?.exports ?? []) ||
      whyApart(importer, exporter);
    return why
      ? `The import "${rule.subject}" has no export: ${describe(ACCOUNT, exporter.metadata)} ${why}.`
      : [];
  });
  return warnings.slice(0, WARNINGS_SHOWN).join(' ');
}

/** An Event, unless Ready says so already. */
export const announced = (object: KubeObject, warning = ''): Findings =>
  (conditionOf(object, 'Ready')?.message ?? '').includes(warning)
    ? {}
    : event('Warning', 'ImportWithoutExport', warning);
