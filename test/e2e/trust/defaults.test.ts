// Two teams with rights in their own workspaces, and a worker with no safety option.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { decodeJwt } from 'jose';
import { parse, stringify } from 'yaml';
import { mintToken } from '../../../sandbox/trust/control-plane.ts';
import { POD, SERVICE_ACCOUNT } from '../../../src/api/builtin.ts';
import { ADOPT, PAUSED, RECONCILE_AT } from '../../../src/api/kind.ts';
import { CONTROL_PLANE, TRUSTED } from '../../../src/api/trust/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { Team } from '../../support/teams.ts';
import { TestWorker } from '../../support/worker.ts';
import {
  CA,
  NO_ISSUERS,
  SECOND_SERVER,
  answersDuring,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  loaded,
  notTrusted,
  publisherSays,
  readConfig,
  refused,
  registrationOf,
  released,
  runsEnd,
  trusted,
  userOf,
  writeConfig,
} from './support.ts';
import { KEYS, send, serveTenants } from './tenants.ts';

const YEAR_SECONDS = 365 * 24 * 3600;

const worker = new TestWorker(sandbox, ['trust'], { AUTHLOOM_TRUST_MIRROR_URL: '' });
let tenants: Awaited<ReturnType<typeof serveTenants>>;
let red: Team;
let blue: Team;
let byHand: Awaited<ReturnType<typeof planeOf>>;
let handMadeText: string;

async function planeOf(team: Team) {
  const tenant = tenants.add();
  const plane = await createPlane(team.home, { kubeconfig: kubeconfigOf(tenant) });
  return {
    tenant,
    plane,
    user: () => userOf(tenant.token()),
    annotate: (annotations: Record<string, string | null>) =>
      team.annotate(CONTROL_PLANE, plane, annotations),
  };
}

async function grant(team: Team) {
  const one = await planeOf(team);
  await one.annotate({ [TRUSTED]: 'true' });
  await trusted(one.plane);
  expect(await one.user()).toBe(one.plane.user);
  return one;
}

beforeAll(async () => {
  tenants = await serveTenants(sandbox.dir);
  [red, blue] = await Promise.all([Team.create('project-red--ws'), Team.create('project-blue--ws')]);
  byHand = await planeOf(blue);
  const entry = {
    issuer: { url: byHand.tenant.url, audiences: ['onboarding'], certificateAuthority: CA },
    claimMappings: { username: { claim: 'sub', prefix: byHand.plane.prefix } },
    userValidationRules: [{ expression: "user.username.endsWith(':my-operator')" }],
  };
  handMadeText = stringify({ ...parse(NO_ISSUERS), jwt: [entry] });
  writeConfig(handMadeText);
  await worker.start();
});

afterAll(async () => {
  await worker.close();
  await cleanUp([red.home, blue.home]);
  tenants.close();
});

// They are trusted here, where they share the others' reloads, for the last tests.
let established: Awaited<ReturnType<typeof grant>>[];

test.concurrent('by default the API server reads the mirror, and calls no tenant', async () => {
  established = await Promise.all([red, red, blue, blue, blue].map(grant));
  expect(established.filter(({ tenant }) => tenant.otherRequests > 0)).toEqual([]);
  await publisherSays('Mirrored');
});

test.concurrent('a workspace admin is told of a mistyped value, and can read the history', async () => {
  const { plane, annotate } = await planeOf(red);
  await annotate({ [TRUSTED]: 'True' });
  await notTrusted(plane, 'InvalidAnnotation', 'is "True"');
  await runsEnd(worker, plane);
  expect((await cluster.get(CONTROL_PLANE, plane)).metadata.finalizers).toBeUndefined();

  const env = { ...sandbox.env, KUBECONFIG: red.kubeconfig, AUTHLOOM_CLUSTER_NAME: undefined };
  const history = await authloom(
    ['history', `controlplane/${plane.name}`, '-n', red.home, '-o', 'json'],
    env,
  );
  expect([history.stderr, history.code]).toEqual(['', 0]);
  expect(history.json().workflowId).toBe(worker.idOf(CONTROL_PLANE, plane));

  await annotate({ [TRUSTED]: null });
  await released(plane);
});

async function withdrawKeyWhileDown(annotations: Record<string, string>) {
  const { tenant, plane, user, annotate } = await grant(red);
  const old = await tenant.token();
  tenant.serverIsDown = true;
  await annotate({ ...annotations, [RECONCILE_AT]: 'now' });
  await trusted(plane, 'Trust ends at');
  expect(await userOf(old)).toBe(plane.user);
  tenant.rotate();
  await refused(() => old);
  await eventually(async () => expect(await user()).toBe(plane.user));
}

async function withdrawLastKeyWhilePaused() {
  const { tenant, annotate } = await grant(red);
  await annotate({ [PAUSED]: 'true' });
  tenant.faults[KEYS] = (response) => send(response, { keys: [] });
  await worker.sweep();
  await refused(() => tenant.token());
}

// Jest runs five tests at a time, and each waits for reloads, so like cases share a test.
test.concurrent('a withdrawn key is refused while its ControlPlane is down, paused or both', async () => {
  await Promise.all([
    withdrawKeyWhileDown({}),
    withdrawKeyWhileDown({ [PAUSED]: 'true' }),
    withdrawLastKeyWhilePaused(),
  ]);
});

async function deleteDuringGrant({ force }: { force: boolean }) {
  const { plane, user, annotate } = await planeOf(red);
  await annotate({ [TRUSTED]: 'true' });
  await eventually(() => expect(readConfig()).toContain(plane.uid));
  if (force) await red.kube.patch(CONTROL_PLANE, plane, { metadata: { finalizers: null } });
  await red.remove(CONTROL_PLANE, plane);
  // A later grant shows that the API server is past every file that had the entry.
  expect(await answersDuring(user, () => grant(blue))).toEqual([undefined]);
  expect(readConfig()).not.toContain(plane.uid);
}

/** The run ends without its undos, as in an upgrade. */
async function terminateDuringGrant({ paused }: { paused: boolean }) {
  const { tenant, plane, user, annotate } = await planeOf(red);
  await annotate({ [TRUSTED]: 'true' });
  await eventually(() => expect(readConfig()).toContain(plane.uid));
  await worker.temporal.workflow.getHandle(worker.idOf(CONTROL_PLANE, plane)).terminate();
  expect((await registrationOf(plane)).status?.check).toBeUndefined();
  await annotate(paused ? { [PAUSED]: 'true' } : { [RECONCILE_AT]: 'now' });
  if (!paused) {
    await trusted(plane, 'accepted a fresh token');
    return expect(await user()).toBe(plane.user);
  }
  await cluster.reaches(CONTROL_PLANE, plane, 'Paused');
  expect(await registrationOf(plane)).toBeUndefined();
  expect(readConfig()).not.toContain(plane.uid);
  await refused(() => tenant.token());
}

test.concurrent(
  'a grant that is cut short, by a deletion or by the end of its run, is withdrawn or finished',
  async () => {
    await Promise.all([
      deleteDuringGrant({ force: false }),
      deleteDuringGrant({ force: true }),
      terminateDuringGrant({ paused: false }),
      terminateDuringGrant({ paused: true }),
    ]);
  },
);

test.concurrent(
  "a deleted ServiceAccount's one-year token is refused, and a pod's token is accepted",
  async () => {
    const second = new Cluster(sandbox.controlPlane);
    const plane = await createPlane(blue.home, { endpoint: SECOND_SERVER });
    await blue.annotate(CONTROL_PLANE, plane, { [TRUSTED]: 'true' });
    const account = { namespace: 'default', name: unique('leaver') };
    await second.apply(SERVICE_ACCOUNT, account);
    const spec = { serviceAccountName: account.name, containers: [{ name: 'operator', image: 'operator' }] };
    await second.apply(POD, account, { spec });
    const mint = (request: object) => mintToken(sandbox.controlPlane, account, request);
    const audiences = ['onboarding'];
    // As the kubelet asks for the token that every pod gets, which the API server extends.
    const projected = {
      expirationSeconds: 3607,
      boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name: account.name },
    };
    const [extended, ...tokens] = await Promise.all([
      mint(projected),
      mint({ ...projected, audiences }),
      mint({ audiences, expirationSeconds: 24 * 3600 }),
      mint({ audiences, expirationSeconds: 24 * 3600 + 1 }),
      mint({ audiences, expirationSeconds: YEAR_SECONDS }),
    ]);
    await second.remove(POD, account);
    await second.remove(SERVICE_ACCOUNT, account);
    const lifetimeOf = (token: string) => decodeJwt(token).exp! - decodeJwt(token).iat!;
    expect([extended, tokens[0], tokens[3]].map(lifetimeOf)).toEqual([YEAR_SECONDS, 3607, YEAR_SECONDS]);

    await trusted(plane);
    const user = `${plane.prefix}system:serviceaccount:default:${account.name}`;
    expect(await Promise.all(tokens.map(userOf))).toEqual([user, user, undefined, undefined]);
  },
);

test.concurrent('an entry made by hand stays as it is until its ControlPlane adopts it', async () => {
  const { tenant, plane, user, annotate } = byHand;
  await loaded(() => undefined);
  const answers = await answersDuring(user, async () => {
    await annotate({ [TRUSTED]: 'true' });
    expect(await notTrusted(plane, 'AdoptionRequired', `${ADOPT}=true`)).toContain('userValidationRules');
    await annotate({ [TRUSTED]: null });
    await released(plane);
    await eventually(async () =>
      expect(await blue.events(plane)).toContainEqual(expect.objectContaining({ reason: 'LeftBehind' })),
    );
    await worker.sweep();

    const thief = await createPlane(red.home, { kubeconfig: kubeconfigOf(tenant) });
    await red.annotate(CONTROL_PLANE, thief, { [TRUSTED]: 'true', [ADOPT]: 'true' });
    await notTrusted(thief, 'IssuerConflict', 'by the platform');
    await red.remove(CONTROL_PLANE, thief);
    expect(readConfig()).toContain(handMadeText);

    await annotate({ [TRUSTED]: 'true', [ADOPT]: 'true' });
    await trusted(plane);
  });
  expect(answers).toEqual([plane.user]);
  await annotate({ [TRUSTED]: null });
  await refused(() => tenant.token());
});

describe('while ControlPlanes hang', () => {
  async function revokeBeside(count: number, leaver: (typeof established)[number]) {
    const [hanging, choosy, stayer] = established;
    hanging.tenant.hangs = true;
    choosy.tenant.answerOnlyTheWorker();
    const silent = [];
    for (let made = 0; made < count; made++) silent.push(await planeOf(red));
    for (const { tenant } of silent) tenant.hangs = true;
    await Promise.all(silent.map(({ annotate }) => annotate({ [TRUSTED]: 'true' })));
    for (const { annotate } of [hanging, stayer]) await annotate({ [RECONCILE_AT]: `beside-${count}` });

    const look = async () =>
      [await stayer.user(), (await registrationOf(stayer.plane)).status.check.failingSince].join();
    const answers = await answersDuring(look, async () => {
      await leaver.annotate({ [TRUSTED]: null });
      await refused(() => leaver.tenant.token());
      await loaded((text) => expect(text).not.toContain(leaver.plane.uid));
      await cluster.ready(CONTROL_PLANE, stayer.plane);
    });
    expect(answers).toEqual([`${stayer.plane.user},`]);
    expect(established.filter(({ tenant }) => tenant.otherRequests > 0)).toEqual([]);

    for (const { plane } of silent) await cluster.reaches(CONTROL_PLANE, plane, 'Waiting');
    await trusted(hanging.plane, 'Trust ends at');
    await cluster.reaches(CONTROL_PLANE, hanging.plane, 'Waiting', 'ControlPlaneUnreachable');
    // A call and a probe.
    expect(Math.max(...silent.map(({ tenant }) => tenant.mostUnanswered))).toBeLessThanOrEqual(2);

    hanging.tenant.hangs = false;
    await cluster.ready(CONTROL_PLANE, hanging.plane);
    expect(await trusted(hanging.plane)).not.toContain('failed');
  }

  test("40 of them hold up no other team's revocation or check, and lock nobody out", () =>
    revokeBeside(40, established[3]));
  testSlow('nor do 250', () => revokeBeside(210, established[4]), 600_000);
});
