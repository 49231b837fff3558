import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import { writePrivate } from '../../../sandbox/folder.ts';
import { renderKubeconfig } from '../../../sandbox/kubernetes/kubeconfig.ts';
import { whoIs } from '../../../sandbox/trust/caller.ts';
import { MY_OPERATOR, authenticationFile, mintToken } from '../../../sandbox/trust/control-plane.ts';
import { ROLE, ROLE_BINDING } from '../../../src/api/builtin.ts';
import { conditionOf, type Name } from '../../../src/api/resource.ts';
import {
  CONTROL_PLANE,
  ISSUER_MIRROR,
  ISSUER_PUBLISHER,
  ISSUER_REGISTRATION,
  THE_PUBLISHER,
  TRUSTED,
} from '../../../src/api/trust/kinds.ts';
import { OnboardingServer } from '../../../src/clients/trust/onboarding.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import type { TestWorker } from '../../support/worker.ts';
import type { Tenant } from './tenants.ts';

const SAMPLE_MS = 300;

export const cluster = new Cluster(sandbox.kube);
export const CA = readFileSync(certificateFiles(sandbox.dir).caFile, 'utf8');
export const SECOND_SERVER = sandbox.controlPlane.transport.server;
export const NO_ISSUERS =
  'apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: []\n';

export const readConfig = () => readFileSync(authenticationFile(sandbox.dir), 'utf8');
export const writeConfig = (text: string) => writePrivate(authenticationFile(sandbox.dir), text);

export interface Plane extends Name {
  uid: string;
  prefix: string;
  /** The name of default/my-operator on the onboarding cluster. */
  user: string;
}

export function planeOf({ metadata: { name, namespace, uid } }: any): Plane {
  const prefix = `controlplane:${uid}:`;
  return { name, namespace, uid, prefix, user: `${prefix}system:serviceaccount:default:my-operator` };
}

export const kubeconfigOf = (tenant: Tenant) => renderKubeconfig(sandbox.dir, tenant.url, tenant.credential);

export const setStatus = (plane: Name, status: object) =>
  sandbox.kube.patch(
    CONTROL_PLANE,
    plane,
    { status: { phase: 'Ready', observedGeneration: 1, ...status } },
    'status',
  );

/** A ControlPlane as the platform leaves it, not yet annotated. */
export async function createPlane(
  namespace: string,
  {
    kubeconfig,
    endpoint,
    name = unique('plane'),
  }: { kubeconfig?: string; endpoint?: string; name?: string } = {},
) {
  const plane = planeOf(await cluster.apply(CONTROL_PLANE, { namespace, name }, { spec: { iam: {} } }));
  if (kubeconfig) await cluster.putSecret(plane, { kubeconfig });
  await setStatus(plane, {
    access: kubeconfig && { oidc_default: { name: 'for-people' }, token_automation: { name } },
    endpoints: endpoint && [{ name: 'apiserver-external', url: endpoint }],
  });
  return plane;
}

export const annotate = (plane: Name, value: string | null = 'true') =>
  cluster.annotate(CONTROL_PLANE, plane, { [TRUSTED]: value });

/** Waits for exactly this one of our two conditions, and gives its message. */
function shows(plane: Plane, type: string, reason: string, message: string) {
  return eventually(async () => {
    const { status } = await cluster.get(CONTROL_PLANE, plane);
    expect(status.conditions?.filter((entry: any) => entry.type.startsWith('OIDCIssuer'))).toMatchObject([
      { type, status: 'True', reason, message: expect.stringContaining(message) },
    ]);
    if (type === 'OIDCIssuerNotTrusted') expect(status.oidcIssuer).toBeUndefined();
    return conditionOf({ status }, type)!.message!;
  });
}
export const trusted = (plane: Plane, message = '') =>
  shows(plane, 'OIDCIssuerTrusted', 'Registered', message);
export const notTrusted = (plane: Plane, reason: string, message = '') =>
  shows(plane, 'OIDCIssuerNotTrusted', reason, message);

/** Waits until nothing of ours is left on the ControlPlane. */
export function released(plane: Plane) {
  return eventually(async () => {
    const { metadata, status } = await cluster.get(CONTROL_PLANE, plane);
    expect(metadata.finalizers).toBeUndefined();
    expect(JSON.stringify([metadata.annotations, status])).not.toMatch(
      /oidcIssuer|authloom.io\/(observed|trust)/i,
    );
  });
}

export const registrationOf = ({ uid }: Plane) =>
  cluster.get(ISSUER_REGISTRATION, { name: `controlplane-${uid}` });

/** A fresh token from the second API server. */
export const realToken = (audience = 'onboarding') =>
  mintToken(sandbox.controlPlane, MY_OPERATOR, { audiences: [audience] });

export const userOf = async (token: Promise<string> | string) =>
  (await whoIs(sandbox, await token))?.username;

export const refused = (token: () => Promise<string> | string) =>
  eventually(async () => expect(await userOf(token())).toBeUndefined());

/** Asks again and again while `work` runs, and gives the different answers. */
export async function answersDuring<T>(ask: () => Promise<T>, work: () => Promise<unknown>) {
  const answers = new Set<T>();
  let working = true;
  async function sample() {
    for (; working; await delay(SAMPLE_MS)) answers.add(await ask());
    answers.add(await ask());
  }
  await Promise.all([sample(), work().finally(() => (working = false))]);
  return [...answers];
}

export const publisherSays = (reason: string) =>
  cluster.condition(ISSUER_PUBLISHER, THE_PUBLISHER, 'Ready', { reason });

/** Waits until the API server runs the file, and the file passes the check. */
export function loaded(check: (text: string) => unknown, site = sandbox, timeoutMs?: number) {
  return eventually(async () => {
    const text = readFileSync(authenticationFile(site.dir), 'utf8');
    check(text);
    const hash = createHash('sha256').update(text).digest('hex');
    expect((await new OnboardingServer(site.kube).reloads())?.hash).toBe(`sha256:${hash}`);
  }, timeoutMs);
}

export async function letList(namespace: string, user: string) {
  const name = { namespace, name: unique('reader') };
  await cluster.apply(ROLE, name, {
    rules: [{ apiGroups: [CONTROL_PLANE.group], resources: [CONTROL_PLANE.plural], verbs: ['list'] }],
  });
  await cluster.apply(ROLE_BINDING, name, {
    roleRef: { apiGroup: ROLE.group, kind: 'Role', name: name.name },
    subjects: [{ apiGroup: ROLE.group, kind: 'User', name: user }],
  });
}

/** Waits until no run is open, or none of this ControlPlane's. */
export function runsEnd(worker: TestWorker, plane?: Plane) {
  return eventually(async () => {
    const runs = await worker.runs(plane && worker.idOf(CONTROL_PLANE, plane));
    expect(runs).not.toEqual([]);
    expect(
      runs.filter(({ status }) => status.name === 'RUNNING').map(({ workflowId }) => workflowId),
    ).toEqual([]);
  });
}

/** Needs no worker, so that a failed test leaves nothing for the next file. */
export async function cleanUp(namespaces: string[]) {
  for (const namespace of namespaces) {
    for (const { metadata } of await sandbox.kube.list(CONTROL_PLANE, { namespace })) {
      await sandbox.kube.patch(CONTROL_PLANE, metadata, { metadata: { finalizers: null } });
      await sandbox.kube.delete(CONTROL_PLANE, metadata);
    }
  }
  writeConfig(NO_ISSUERS);
  for (const kind of [ISSUER_REGISTRATION, ISSUER_MIRROR, ISSUER_PUBLISHER])
    for (const { metadata } of await sandbox.kube.list(kind)) await sandbox.kube.delete(kind, metadata);
}
