// The Jobs, pods and Deployments of a release.
import { parseAllDocuments } from 'yaml';
import { RELEASE_LABEL } from '../../src/api/authstack/kinds.ts';
import { DEPLOYMENT, JOB, POD, SECRET } from '../../src/api/builtin.ts';
import { wait } from '../../src/api/problem.ts';
import { describe, type KubeObject, type Manifest, type Resource } from '../../src/api/resource.ts';
import { BUSY_POLL_MS } from '../../src/clients/helm/lock.ts';
import { revisionsOf } from '../../src/clients/helm/records.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { lastGood } from '../../src/plan/authstack/release.ts';
import { LOGIN_SECRET } from '../../src/plan/authstack/stack.ts';
import {
  isAtWork,
  isRolledOut,
  jobTrouble,
  podTrouble,
  type Deployment,
  type Pod,
} from '../../src/plan/authstack/workloads.ts';
import type { Installation } from './sites.ts';

export const POD_POLL_MS = 5000;

export const objectsIn = (manifests: string): Manifest[] =>
  parseAllDocuments(manifests, { version: '1.1', uniqueKeys: false, logLevel: 'silent' })
    .map((document) => document.toJS() as Manifest | null)
    .filter((object): object is Manifest => Boolean(object?.metadata));

const ofRelease = <T extends KubeObject>({ target, stack }: Installation, type: Resource): Promise<T[]> =>
  untracked(() =>
    target.kube.list<T>(type, { namespace: stack.namespace, labels: { [RELEASE_LABEL]: stack.release } }),
  );

const workOf = (at: Installation): Promise<[KubeObject[], Pod[]]> =>
  Promise.all([ofRelease(at, JOB), ofRelease<Pod>(at, POD)]);

/** Gives a check for what is stuck among the Jobs and pods that appear from now on. */
export async function watchForTrouble(at: Installation): Promise<() => Promise<string | undefined>> {
  const old = new Set((await workOf(at)).flat().map(({ metadata }) => metadata.uid));
  const isNew = ({ metadata }: KubeObject): boolean => !old.has(metadata.uid);
  return async () => {
    const [jobs, pods] = await workOf(at);
    const trouble = [
      ...pods.filter(isNew).map(podTrouble),
      ...jobs.filter(isNew).map((job) => jobTrouble(job, pods)),
    ].find(Boolean);
    return trouble && scrub(trouble);
  };
}

export async function requireIdleHooks(at: Installation, matters = /./): Promise<void> {
  const [jobs, pods] = await workOf(at);
  const busy = jobs.find((job) => matters.test(job.metadata.name) && isAtWork(job, pods));
  if (!busy) return;
  const message = `${describe(JOB, busy.metadata)} is still running. Waiting for it to end. ${pods.map(podTrouble).find(Boolean) ?? ''}`;
  throw wait('HookRunning', scrub(message.trim()), BUSY_POLL_MS);
}

/** A pod that lacks a mounted Secret only says that it is being created. */
async function missingMount(
  { target, stack }: Installation,
  { spec }: Deployment,
): Promise<string | undefined> {
  for (const { secret } of spec.template?.spec?.volumes ?? []) {
    const name = { name: secret?.secretName ?? '', namespace: stack.namespace };
    if (!name.name || secret?.optional || (await target.kube.get(SECRET, name))) continue;
    const content = name.name.endsWith(LOGIN_SECRET)
      ? ', with a PAT of an IAM_LOGIN_CLIENT under the key "pat"'
      : '';
    return `It mounts ${describe(SECRET, name)}, which does not exist. Create it${content}.`;
  }
  return undefined;
}

/** Waits until each of the release's Deployments serves. */
export async function checkZitadelServes(at: Installation): Promise<void> {
  const { name: release, namespace, kube } = at.release;
  const good = lastGood(await revisionsOf(at.release));
  if (!good) throw wait('ReleaseNotReady', `The Helm release ${namespace}/${release} is not installed.`);
  for (const { metadata } of objectsIn(good.manifest).filter(({ kind }) => kind === DEPLOYMENT.kind)) {
    const name = { name: metadata.name, namespace };
    const deployment = await kube.get<Deployment>(DEPLOYMENT, name);
    if (deployment && isRolledOut(deployment)) continue;
    const pods = (await ofRelease<Pod>(at, POD)).filter(
      (pod) => pod.metadata.ownerReferences?.[0]?.kind !== JOB.kind,
    );
    const cause = deployment
      ? ((await missingMount(at, deployment)) ?? pods.map(podTrouble).find(Boolean) ?? '')
      : `It was deleted. Restore it with "helm -n ${namespace} rollback ${release} ${good.number}".`;
    throw wait(
      'ReleaseNotReady',
      scrub(`Waiting for ${describe(DEPLOYMENT, name)}. ${cause}`.trim()),
      POD_POLL_MS,
    );
  }
}
