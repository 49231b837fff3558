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
import { wait } from '../../src/api/problem.ts';
import { conditionOf, describe, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import type { AccountKeys } from '../../src/clients/nats/provider.ts';
import { planAccount, type AccountPlan } from '../../src/plan/nats/account.ts';
import { whyUnmatched, type Child } from '../../src/plan/nats/rules.ts';

/** A reference with no namespace means that of the object that has it. */
export const beside = ({ metadata }: KubeObject, { name, namespace }: Name): Name => ({
  name,
  namespace: namespace || metadata.namespace,
});

export async function readySigningKey(
  kube: Kube,
  user: KubeObject,
  ref: SigningKeyRef,
): Promise<SigningKey | undefined> {
  const key = await unlessUnserved(kube.get<SigningKey>(SIGNING_KEY, beside(user, ref)));
  return conditionOf(key, 'Ready')?.status === 'True' && !key?.metadata.deletionTimestamp ? key : undefined;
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

/** Reads all that goes into an account's JWT, and plans it. */
export async function planFromCluster(
  kube: Kube,
  account: Account,
  { root, sign }: AccountKeys,
): Promise<AccountPlan & { warnings: string[] }> {
  const id = root.publicKey;
  const { namespace } = account.metadata;
  const [exportChildren = [], importChildren = [], imports, signingKeys] = await Promise.all([
    unlessUnserved(
      kube.list<Child<ExportRule>>(ACCOUNT_EXPORT, { namespace, labels: { [EXPORT_ACCOUNT_ID]: id } }),
    ),
    unlessUnserved(
      kube.list<Child<ImportRule>>(ACCOUNT_IMPORT, { namespace, labels: { [IMPORT_ACCOUNT_ID]: id } }),
    ),
    inlineImports(kube, account),
    Promise.all((account.spec.signingKeyRefs ?? []).map((ref) => readySigningKey(kube, account, ref))),
  ]);
  const plan = planAccount(account, {
    id,
    signingKeys: [sign.publicKey, ...signingKeys.flatMap((key) => key?.status?.publicKey ?? [])],
    imports: imports.map(({ rule }) => rule),
    exportChildren,
    importChildren,
  });
  return {
    ...plan,
    warnings: imports.flatMap(({ rule, exporter }) => importWarning(rule, account, exporter)),
  };
}
