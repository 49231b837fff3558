import { EXPIRES_AT, EXTERNAL_SECRET, PUSH_SECRET, RELEASE_LABEL } from '../../src/api/authstack/kinds.ts';
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, type KubeObject, type Name } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import type { ChildObject } from '../../src/plan/authstack/readiness.ts';
import { PAT_PUSH, type Stack } from '../../src/plan/authstack/stack.ts';
import { ledgerOf } from './ledger.ts';
import type { Installation } from './sites.ts';

/** On a reader of the pushed PAT: the push that it was last told of. Any new annotation makes it fetch again. */
const TOLD_OF = 'authloom.io/pat-push';

/** The labels of the Secrets that the chart's setup makes. */
export const bootstrapLabels = ({ release }: Stack): Record<string, string> => ({
  'app.kubernetes.io/managed-by': 'Zitadel',
  [RELEASE_LABEL]: release,
});

export async function requirePat({
  stack,
  target,
  object,
}: Installation): Promise<{ pat: string; secret: Secret }> {
  const name = { name: stack.patSecret, namespace: stack.namespace };
  const secret = await target.kube.get<Secret>(SECRET, name);
  const pat = secretValue(secret, 'pat');
  if (secret && pat?.trim()) return { pat, secret };

  const made = await untracked(() =>
    target.kube.list(SECRET, { namespace: stack.namespace, labels: bootstrapLabels(stack) }),
  );
  const other = made
    .map(({ metadata }) => metadata.name)
    .find((found) => found.endsWith('-pat') && found !== name.name);
  const supply = `kubectl -n ${name.namespace} create secret generic ${name.name} --from-file=pat=FILE`;
  const next = other
    ? `This database's is in ${other}: set spec.firstInstance.iamAdmin.username to ${other.replace(/-pat$/, '')}.`
    : `Supply a PAT of an IAM_OWNER with "${supply}"${object.status?.installed ? ', or run "authloom pat renew"' : ''}.`;
  throw wait(
    'PatMissing',
    `${describe(SECRET, name)} has no PAT, and Zitadel makes one only on a new database. ${next}`,
  );
}

/** A PAT does not tell its expiry, so this is what its Secret says, or else what the first install asked for. */
export async function observeAdminPat(at: Installation): Promise<{ expiresAt?: string }> {
  const { metadata } = (await requirePat(at)).secret;
  const stated = metadata.annotations?.[EXPIRES_AT];
  if (stated && !Number.isNaN(Date.parse(stated)))
    return { expiresAt: new Date(stated).toISOString().replace('.000Z', 'Z') };
  const fromChart = metadata.labels?.[RELEASE_LABEL] === at.stack.release;
  return { expiresAt: fromChart ? (await ledgerOf(at))?.patExpiresAt : undefined };
}

type RemoteRef = { key?: string };
type Reader = KubeObject<{
  secretStoreRef?: { name?: string };
  data?: { remoteRef?: RemoteRef }[];
  dataFrom?: { extract?: RemoteRef }[];
}>;

async function staleReaders({
  stack,
  kube,
  target,
}: Installation): Promise<{ cluster: Kube; name: Name; push: string }[]> {
  const pushSecret = await target.kube.get<ChildObject>(PUSH_SECRET, {
    name: PAT_PUSH,
    namespace: stack.namespace,
  });
  const push = pushSecret?.status?.syncedResourceVersion;
  if (!push) return [];
  const reads = ({ spec: { secretStoreRef, data = [], dataFrom = [] } }: Reader): boolean =>
    secretStoreRef?.name === stack.store &&
    [...data.map(({ remoteRef }) => remoteRef), ...dataFrom.map(({ extract }) => extract)].some(
      (ref) => ref?.key === stack.push?.path,
    );

  const lists = [...new Set<Kube>([kube, target.kube])].map(async (cluster) =>
    ((await untracked(() => unlessUnserved(cluster.list<Reader>(EXTERNAL_SECRET)))) ?? [])
      .filter((reader) => reads(reader) && reader.metadata.annotations?.[TOLD_OF] !== push)
      .map(({ metadata: { name, namespace } }) => ({ cluster, name: { name, namespace }, push })),
  );
  return (await Promise.all(lists)).flat();
}

export const countStalePatReaders = async (at: Installation): Promise<number> =>
  (await staleReaders(at)).length;

/** They would otherwise keep the old PAT, or their first failure, until their next refresh. */
export async function refreshPatReaders(at: Installation): Promise<void> {
  for (const { cluster, name, push } of await staleReaders(at))
    await cluster.patch(EXTERNAL_SECRET, name, { metadata: { annotations: { [TOLD_OF]: push } } });
}
