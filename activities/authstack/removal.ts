import {
  AUTH_STACK,
  CNPG_CLUSTER,
  PSQL_CLUSTER,
  RELEASE_LABEL,
  STACK_LABEL,
  VOLUME_CLAIM,
} from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { CONFIG_MAP, NAMESPACE, POD, SECRET } from '../../src/api/builtin.ts';
import { ADOPT, type Ref } from '../../src/api/kind.ts';
import { stall } from '../../src/api/problem.ts';
import { PROVIDER_CONFIG, SERVER_REMOVED, allows, providerConfigOf } from '../../src/api/provider/kinds.ts';
import { describe, pathOf, type KubeObject, type Name, type Resource } from '../../src/api/resource.ts';
import type { Helm } from '../../src/clients/helm/helm.ts';
import { ReleaseLock } from '../../src/clients/helm/lock.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { predates, type Ownership } from '../../src/plan/authstack/ownership.ts';
import { smtpPlaceOf } from '../../src/plan/authstack/smtp.ts';
import type { Stage } from '../../src/plan/authstack/stages.ts';
import { load } from '../core/module.ts';
import { usersOf, type User } from '../provider/users.ts';
import { existingIn, planRetirement, type StagePlan } from './children.ts';
import { ledgerIsBehind, ledgerName, storedLedger } from './ledger.ts';
import { bootstrapLabels } from './pat.ts';
import { readPermission } from './permission.ts';
import { abandonedRevision } from './release.ts';
import { installationAt, ownershipAt, type Installation } from './sites.ts';
import { clusterUidOf } from './target.ts';
import { checkZitadelServes, requireIdleHooks } from './workloads.ts';

export interface Removal {
  release: string;
  deleteData: boolean;
  uninstalls: boolean;
  guardsDatabase?: boolean;
}

/** With `leaves`, which names what stays although the spec would have it go. Without `release`, nothing is touched. */
export type RemovalPlan = (Removal | { release?: undefined }) & { leaves?: string };

async function leftBehind(at: Installation, ownership: Ownership): Promise<string | undefined> {
  const release = pathOf(at.release);
  const next = `To remove it, apply the stack again with the annotation ${ADOPT}=true, and then delete it.`;
  if (!ownership.release && (await revisionsOf(at.release)).length > 0)
    return `The Helm release ${release} was there before this stack, so it stays with its data. ${next}`;
  const ledger =
    ownership.dropsData && !ownership.inherits && (await at.target.kube.get(SECRET, ledgerName(at)));
  if (ledger && predates(ownership, ledger))
    return `The data of ${release} was there before this stack, so it stays. ${next}`;
  return undefined;
}

/** Null for a stack that never got as far as making anything. */
export async function checkRemovalTarget(
  kube: TrackedKube,
  ref: Ref,
  allowedHomes?: string[],
): Promise<RemovalPlan | null> {
  const object = await load<AuthStack>(kube, AUTH_STACK, ref);
  const site = object.status?.site;
  if (!site) return null;
  if ((await readPermission(kube, object, allowedHomes)).refusal) {
    return {
      leaves: `This stack is not served, so all that it made stays, in ${site.namespace} and beside it.`,
    };
  }
  const at = await installationAt(kube, object, site);
  if (site.kubeconfig && (await clusterUidOf(at.target)) !== site.cluster) {
    throw stall(
      'TargetChanged',
      `${describe(SECRET, site.kubeconfig)} leads to another cluster now. Put the old kubeconfig back.`,
    );
  }
  const ownership = await ownershipAt(at);
  const mayDelete = allows(object.spec.managementPolicies, 'Delete');
  return {
    release: pathOf(at.release),
    uninstalls: mayDelete && (ownership.release || (await revisionsOf(at.release)).length === 0),
    deleteData: ownership.dropsData,
    guardsDatabase: object.spec.database.embedded !== undefined || object.status?.keepsDatabase,
    leaves: mayDelete ? await leftBehind(at, ownership) : undefined,
  };
}

/** The ProviderConfigs that are known to reach this stack's Zitadel. */
function providerConfigsOf({ stack, target }: Installation): { kind: Resource; name: Name }[] {
  const ref = stack.spec.instanceDiscovery?.providerConfigRef;
  const { namespace } = smtpPlaceOf(stack, target.kubeconfig !== undefined);
  return [
    ...(ref ? [providerConfigOf(ref, stack.home)] : []),
    { kind: PROVIDER_CONFIG, name: { name: `${stack.name}-smtp`, namespace } },
  ];
}

/** Who may still need Zitadel in order to clean up. Nobody, once it does not serve. */
export async function observeZitadelUsers(at: Installation): Promise<User[]> {
  const users = (await Promise.all(providerConfigsOf(at).map(({ name }) => usersOf(at.kube, name)))).flat();
  if (users.length === 0) return [];
  return checkZitadelServes(at).then(
    () => users,
    (error: unknown) => (hasReason(error, 'ReleaseNotReady') ? [] : Promise.reject(error)),
  );
}

export async function planUninstall(
  at: Installation,
  helm: Helm,
): Promise<{ installed: boolean; record: boolean }> {
  await new ReleaseLock(at.release).requireFree();
  if ((await revisionsOf(at.release)).at(-1)?.chart.name !== 'zitadel' || !(await ownershipAt(at)).release)
    return { installed: false, record: false };
  const { revisions } = await abandonedRevision(at, helm);
  if (!at.stack.spec.deleteData) await requireIdleHooks(at, /-setup$/);
  const namespace = await at.target.kube.get(NAMESPACE, { name: at.stack.namespace });
  return {
    installed: true,
    record: !namespace?.metadata.deletionTimestamp && (await ledgerIsBehind(at, revisions)),
  };
}

export const planStageRemoval = async (
  at: Installation,
  stage: Stage,
  patient: boolean,
): Promise<StagePlan> => planRetirement(at, stage, await existingIn(at, stage), patient);

/** Lets their users give up on a clean-up that can no longer happen. That goes for one given up earlier too. */
export async function releaseZitadelUsers(at: Installation): Promise<void> {
  const built = (await existingIn(at, 'provider'))
    .filter(({ type }) => type.kind.endsWith(PROVIDER_CONFIG.kind))
    .map(({ type, object }) => ({ kind: type, name: object.metadata }));
  const named = (await ownershipAt(at)).release ? providerConfigsOf(at) : [];
  for (const { kind, name } of [...built, ...named]) {
    const config = await unlessUnserved(at.kube.get(kind, name));
    if (!config?.metadata.deletionTimestamp) continue;
    await at.kube
      .patch(kind, name, { metadata: { annotations: { [SERVER_REMOVED]: 'true' } } })
      .catch((error: unknown) => {
        if (!hasReason(error, 'NotFound')) throw error;
      });
  }
}

/** The ledger goes last, since it says whether the credentials are ours to remove. */
export async function deleteBootstrapCredentials(at: Installation): Promise<void> {
  const { kube } = at.target;
  const [ownership, ledger] = [await ownershipAt(at), await kube.get(SECRET, ledgerName(at))];
  if (!ownership.release || (!at.stack.adopts && (await storedLedger(at))?.adopted !== false)) return;
  const secrets = await kube.list(SECRET, {
    namespace: at.stack.namespace,
    labels: bootstrapLabels(at.stack),
  });
  for (const secret of ledger ? [...secrets, ledger] : secrets)
    if (ownership.inherits || !predates(ownership, secret)) await kube.delete(SECRET, secret.metadata);
}

/** Something in the install namespace that is not this stack's, and would go with it. */
export async function findNamespaceTenant(at: Installation): Promise<string | null> {
  const { stack, target } = at;
  const staying = (await existingIn(at, 'database')).some(({ object }) => !object.metadata.deletionTimestamp);
  const databaseGoes = stack.spec.database.embedded !== undefined && !staying;
  if (!target.kubeconfig && stack.namespace === stack.home) return 'this AuthStack';
  for (const type of [AUTH_STACK, PSQL_CLUSTER, CNPG_CLUSTER]) {
    const all = await untracked(() => unlessUnserved(target.kube.list(type, { namespace: stack.namespace })));
    const isOwn = (name: string): boolean =>
      type === CNPG_CLUSTER && databaseGoes && name === `${stack.name}-pg`;
    const found = all?.find(({ metadata }) => !metadata.deletionTimestamp && !isOwn(metadata.name));
    if (found) return describe(type, found.metadata);
  }
  const isForeign = ({ metadata: { name, labels = {}, deletionTimestamp } }: KubeObject): boolean =>
    !deletionTimestamp &&
    name !== 'kube-root-ca.crt' &&
    !(databaseGoes && name.startsWith(`${stack.name}-pg-`)) &&
    labels[STACK_LABEL] !== stack.name &&
    (labels[RELEASE_LABEL] !== stack.release || labels['app.kubernetes.io/managed-by'] !== 'Helm');
  for (const type of [SECRET, CONFIG_MAP, POD, VOLUME_CLAIM]) {
    const found = (await untracked(() => target.kube.list(type, { namespace: stack.namespace }))).find(
      isForeign,
    );
    if (found) return describe(type, found.metadata);
  }
  return null;
}
