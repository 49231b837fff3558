import type { Account, ExportRule, ImportRule, SigningKey } from '../../src/api/nats/account-schema.ts';
import {
  ACCOUNT,
  ACCOUNT_EXPORT,
  ACCOUNT_ID,
  ACCOUNT_IMPORT,
  ACCOUNT_SIGNER,
  BINDING,
  EXPORT_ACCOUNT_ID,
  IMPORT_ACCOUNT_ID,
  SIGNING_KEY,
  labelOf,
} from '../../src/api/nats/kinds.ts';
import type { SigningKeyRef } from '../../src/api/nats/shared-schema.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { conditionOf, describe, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import type { AccountKeys } from '../../src/clients/nats/provider.ts';
import { planAccount, type AccountPlan } from '../../src/plan/nats/account.ts';
import { isHandedOver } from '../../src/plan/nats/ownership.ts';
import { whyUnmatched, type Child } from '../../src/plan/nats/rules.ts';
import type { Use } from '../../src/plan/consent.ts';
import { refusalFor } from './consent.ts';
import type { ImportCheck } from './import-consent.ts';

/** A reference with no namespace means that of the object that has it. */
export const beside = ({ metadata }: KubeObject, { name, namespace }: Name): Name => ({
  name,
  namespace: namespace || metadata.namespace,
});

/** A key that an Account lists. `ready` is absent while it is missing or not Ready. */
export async function signingKeyUseOf(
  kube: Kube,
  account: Account,
  ref: SigningKeyRef,
): Promise<{ use: Use; publicKey?: string; ready?: SigningKey }> {
  const name = beside(account, ref);
  const found = await unlessUnserved(kube.get<SigningKey>(SIGNING_KEY, name));
  const publicKey = found?.status?.publicKey;
  const isListed = account.status?.claims?.signingKeys?.some(({ key }) => key === publicKey) ?? false;
  const isReady = conditionOf(found, 'Ready')?.status === 'True' && !found?.metadata.deletionTimestamp;
  return {
    use: {
      user: account,
      type: SIGNING_KEY,
      shared: found?.metadata ?? name,
      served: isListed && isHandedOver(account),
    },
    publicKey,
    ready: isReady ? found : undefined,
  };
}

/** Public keys. One that is missing or not Ready is in neither list. */
export interface SigningKeys {
  allowed: string[];
  refused: string[];
  refusal?: Problem;
}

export async function signingKeysFor(kube: Kube, account: Account): Promise<SigningKeys> {
  const keys: SigningKeys = { allowed: [], refused: [] };
  const refs = account.spec.signingKeyRefs ?? [];
  for (const { use, publicKey, ready } of await Promise.all(
    refs.map((ref) => signingKeyUseOf(kube, account, ref)),
  )) {
    const refusal = refusalFor(use);
    if (!publicKey) continue;
    if (refusal) keys.refused.push(publicKey);
    else if (ready) keys.allowed.push(publicKey);
    keys.refusal ??= refusal;
  }
  return keys;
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
export function importWarning(rule: ImportRule, importer: Account, exporter: Account): string[] {
  const why =
    whyUnmatched(rule, labelOf(importer, ACCOUNT_ID) ?? '', exporter.status?.claims?.exports ?? []) ||
    whyApart(importer, exporter);
  return why
    ? [`The import "${rule.subject}" has no export: ${describe(ACCOUNT, exporter.metadata)} ${why}.`]
    : [];
}

async function inlineImports(
  kube: Kube,
  account: Account,
): Promise<{ rule: ImportRule; exporter: Account }[]> {
  const imports = (account.spec.imports ?? []).map(async ({ accountRef, ...rule }) => {
    const name = beside(account, accountRef);
    const exporter = await kube.get<Account>(ACCOUNT, name);
    const id = labelOf(exporter, ACCOUNT_ID);
    if (exporter && id) return { rule: { ...rule, account: id }, exporter };
    throw wait(
      'ExporterMissing',
      `${describe(ACCOUNT, name)}, from which "${rule.subject}" is imported, ${exporter ? 'has no ID yet. See its conditions' : 'does not exist. Create it, or remove the import'}.`,
    );
  });
  return Promise.all(imports);
}

export interface ClusterPlan extends AccountPlan {
  warnings: string[];
  /** Why an import of the spec has been left out. */
  refusal?: Problem;
}

/** Reads all that goes into an account's JWT, and plans it. */
export async function planFromCluster(
  kube: Kube,
  account: Account,
  { keys, signingKeys, check }: { keys: AccountKeys; signingKeys: string[]; check: ImportCheck },
): Promise<ClusterPlan> {
  const id = keys.root.publicKey;
  const { namespace } = account.metadata;
  const [exportChildren = [], importChildren = [], inline] = await Promise.all([
    unlessUnserved(
      kube.list<Child<ExportRule>>(ACCOUNT_EXPORT, { namespace, labels: { [EXPORT_ACCOUNT_ID]: id } }),
    ),
    unlessUnserved(
      kube.list<Child<ImportRule>>(ACCOUNT_IMPORT, { namespace, labels: { [IMPORT_ACCOUNT_ID]: id } }),
    ),
    inlineImports(kube, account),
  ]);
  const checked = async (child: Child<ImportRule>): Promise<Child<ImportRule>> => {
    const refusals = await Promise.all((child.status?.desiredClaim?.rules ?? []).map(check));
    return { ...child, refusal: refusals.find(Boolean) };
  };
  const refusals = await Promise.all(inline.map(({ rule }) => check(rule)));
  const imports = inline.filter((_, at) => !refusals[at]);
  const plan = planAccount(account, {
    id,
    signingKeys: [keys.sign.publicKey, ...signingKeys],
    imports: imports.map(({ rule }) => rule),
    exportChildren,
    importChildren: await Promise.all(importChildren.map(checked)),
  });
  return {
    ...plan,
    warnings: imports.flatMap(({ rule, exporter }) => importWarning(rule, account, exporter)),
    refusal: refusals.find(Boolean),
  };
}
