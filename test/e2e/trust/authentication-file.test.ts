import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { callerWith, whoIs } from '../../../sandbox/trust/caller.ts';
import { ACCESS_SECRET, MY_CONTROL_PLANE } from '../../../sandbox/trust/control-plane.ts';
import { PAUSED, RECONCILE_AT } from '../../../src/api/kind.ts';
import { taskQueueOf } from '../../../src/api/run.ts';
import {
  CONTROL_PLANE,
  ISSUER_MIRROR,
  ISSUER_PUBLISHER,
  ISSUER_REGISTRATION,
  THE_PUBLISHER,
  TRUSTED,
} from '../../../src/api/trust/kinds.ts';
import { fetchJson } from '../../../src/clients/https/request.ts';
import { urlPath } from '../../../src/clients/kube/kube.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import {
  CA,
  SECOND_SERVER,
  annotate,
  cleanUp,
  cluster,
  createPlane,
  kubeconfigOf,
  letList,
  loaded,
  notTrusted,
  planeOf,
  readConfig,
  realToken,
  refused,
  registrationOf,
  released,
  runsEnd,
  setStatus,
  trusted,
  userOf,
  writeConfig,
  type Plane,
} from './support.ts';
import { DISCOVERY, KEYS, send, serveTenants, type Tenant } from './tenants.ts';

// A reload takes the API server 10 s, so the tests share their reloads: each describe builds on the last.
const CROWD = 50;
const FOREIGN = 13;

const worker = new TestWorker(sandbox, ['trust'], { AUTHLOOM_TRUST_MAX_TOKEN_LIFETIME: '2h' });
let tenants: Awaited<ReturnType<typeof serveTenants>>;
let foreign: Tenant[];
let foreignText: string;
let mine: Plane;
let workspace: string;
let crowdSpace: string;
const crowd: { tenant: Tenant; plane: Plane }[] = [];

async function tenantWithPlane(namespace = workspace) {
  const tenant = tenants.add();
  return { tenant, plane: await createPlane(namespace, { kubeconfig: kubeconfigOf(tenant) }) };
}

const listAs = async (token: Promise<string>, namespace: string) =>
  callerWith(sandbox, await token).list(CONTROL_PLANE, { namespace });

beforeAll(async () => {
  tenants = await serveTenants(sandbox.dir);
  [workspace, crowdSpace] = [
    await cluster.namespace('project-a--ws'),
    await cluster.namespace('project-b--ws'),
  ];
  foreign = Array.from({ length: FOREIGN }, () => tenants.add());
  const jwt = foreign.map(({ url }, at) => ({
    issuer: { url, audiences: ['onboarding'], certificateAuthority: CA },
    claimMappings: { username: { claim: 'sub', prefix: `staff-${at}:` } },
  }));
  foreignText = `# Kept by the platform team.\n${stringify({ ...parse(readConfig()), jwt }, { aliasDuplicateObjects: false })}`;
  writeConfig(foreignText);
  mine = planeOf(await cluster.get(CONTROL_PLANE, MY_CONTROL_PLANE));
  for (let made = 0; made < CROWD; made++) crowd.push(await tenantWithPlane(crowdSpace));
  // Read by the API server, it would fail every reload below.
  crowd[8].tenant.answerOnlyTheWorker();
  await worker.start();
});

afterAll(async () => {
  await worker.close();
  await sandbox.kube.patch(CONTROL_PLANE, mine, { metadata: { finalizers: null, annotations: null } });
  await setStatus(mine, { conditions: null, oidcIssuer: null });
  await cleanUp([workspace, crowdSpace]);
  tenants.close();
});

describe('granting', () => {
  test.concurrent(
    'the example makes tokens of the second API server authenticate, and nothing more',
    async () => {
      expect(await userOf(realToken())).toBeUndefined();
      await sandbox.kubectl(['apply', '-R', '-f', 'examples/trust']);
      expect(await trusted(mine, 'accepted a fresh token')).toContain(mine.prefix);
      expect((await cluster.get(CONTROL_PLANE, mine)).status).toMatchObject({
        oidcIssuer: { prefix: mine.prefix },
        phase: 'Ready',
        observedGeneration: 1,
        endpoints: [{ url: SECOND_SERVER }],
      });

      expect(await whoIs(sandbox, await realToken())).toMatchObject({
        username: mine.user,
        groups: ['system:authenticated'],
      });
      expect(await userOf(realToken('elsewhere'))).toBeUndefined();
      await expect(listAs(realToken(), crowdSpace)).rejects.toMatchObject({ code: 403 });
      await letList(crowdSpace, mine.user);
      await eventually(async () => expect(await listAs(realToken(), crowdSpace)).toHaveLength(CROWD));
    },
  );

  test.concurrent('50 grants at once all land, beside the foreign entries', async () => {
    await Promise.all(crowd.map(({ plane }) => annotate(plane)));
    for (const { tenant, plane } of crowd) {
      await trusted(plane, 'accepted a fresh token');
      expect(await userOf(tenant.token())).toBe(plane.user);
    }
    expect(readConfig().slice(0, foreignText.length)).toBe(foreignText);
    expect(await userOf(foreign[0].token())).toBe('staff-0:system:serviceaccount:default:my-operator');
  });

  test.concurrent('faulty issuers are no-ops that say why', async () => {
    const document = (changes: object) => (tenant: Tenant) =>
      (tenant.faults[DISCOVERY] = (response) => send(response, { ...tenant.document(), ...changes }));
    const cases: [(tenant: Tenant) => unknown, string, string][] = [
      [
        (tenant) => (tenant.faults[DISCOVERY] = (response) => send(response, { said: 'BODY-CANARY' }, 403)),
        'IssuerNotReachable',
        'system:unauthenticated',
      ],
      [
        (tenant) => (tenant.faults[DISCOVERY] = () => undefined),
        'IssuerNotReachable',
        'did not answer within 10 s',
      ],
      [
        (tenant) => (tenant.faults[KEYS] = (response) => response.destroy()),
        'IssuerNotReachable',
        'its jwks_uri URL',
      ],
      [document({ padding: 'x'.repeat(70_000) }), 'IssuerInvalid', 'more than 64 KiB'],
      [
        (tenant) => (tenant.claims = `${tenant.url}\n- issuer: BODY-CANARY`),
        'IssuerInvalid',
        'not a plain https URL',
      ],
      [(tenant) => (tenant.claims = crowd[0].tenant.url), 'IssuerInvalid', 'does not publish the key'],
      [(tenant) => (tenant.mayMint = false), 'IssuerInvalid', 'serviceaccounts/token'],
    ];
    await Promise.all(
      cases.map(async ([spoil, reason, message]) => {
        const { tenant, plane } = await tenantWithPlane();
        spoil(tenant);
        await annotate(plane);
        expect(await notTrusted(plane, reason, message)).not.toContain('BODY-CANARY');
        expect(await registrationOf(plane)).toBeUndefined();
        expect(readConfig()).not.toContain(plane.uid);
        await cluster.remove(CONTROL_PLANE, plane);
      }),
    );
  });

  test.concurrent(
    'a kubeconfig that would run a program is refused, and its server is never called',
    async () => {
      const tenant = tenants.add();
      const kubeconfig = parse(kubeconfigOf(tenant));
      kubeconfig.users[0].user.exec = { command: 'true' };
      const plane = await createPlane(workspace, { kubeconfig: stringify(kubeconfig) });
      await annotate(plane);
      await notTrusted(plane, 'ControlPlaneUnreachable', 'uses "exec"');
      expect(tenant.requests).toBe(0);
      await cluster.remove(CONTROL_PLANE, plane);
    },
  );

  test.concurrent(
    "it waits for the ControlPlane's first status, and says when there is no way in",
    async () => {
      const metadata = { namespace: workspace, name: 'newborn', annotations: { [TRUSTED]: 'true' } };
      const plane = planeOf(await cluster.apply(CONTROL_PLANE, metadata, { spec: { iam: {} } }));
      expect((await cluster.reaches(CONTROL_PLANE, plane, 'Waiting')).status).toBeUndefined();
      await setStatus(plane, {});
      await notTrusted(plane, 'ControlPlaneUnreachable', 'spec.iam.tokens');
      await cluster.remove(CONTROL_PLANE, plane);
    },
  );
});

let latecomer: { tenant: Tenant; plane: Plane };

describe('with 64 issuers', () => {
  test('tokens get no groups, and none may outlive the limit', async () => {
    const { tenant } = crowd[0];
    const token = await tenant.token({ claims: { groups: ['system:masters'] } });
    expect((await whoIs(sandbox, token))?.groups).toEqual(['system:authenticated']);
    expect(await userOf(tenant.token({ lifetime: '3h' }))).toBeUndefined();
  });

  test('a sweep finds nothing to do', async () => {
    await runsEnd(worker);
    const before = readConfig();
    expect(await worker.sweep()).toMatchObject({
      'ControlPlane.core.open-control-plane.io': { objects: CROWD + 1, drifted: 0, lost: 0 },
    });
    expect(readConfig()).toBe(before);
  });

  test('plan and doctor read the same state', async () => {
    const cli = (...args: string[]) =>
      authloom(
        [...args, '--modules', 'trust'],
        { ...sandbox.env, AUTHLOOM_CLUSTER_NAME: worker.cluster, ...worker.env },
        { input: revocation },
      );
    const revocation = readFileSync('examples/trust/controlplane.yaml', 'utf8').replace("'true'", "'false'");
    const [same, revoked, doctor] = await Promise.all([
      cli('plan', '-f', 'examples/trust'),
      cli('plan', '-f', '-'),
      cli('doctor'),
    ]);
    expect(same).toMatchObject({ code: 0 });
    expect(revoked).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(`trust in the issuer, as ${mine.prefix}`),
    });
    expect(revoked.stdout).toContain(SECOND_SERVER);
    expect(doctor.stdout).toContain('no more fit');
    expect(doctor.stdout).toContain('Copies of the issuers can be read');
    expect(doctor.stdout).toContain('The API server runs the file');
  });

  test("an issuer that is taken stays its owner's", async () => {
    const cases = [
      [{ kubeconfig: kubeconfigOf(crowd[0].tenant) }, 'for another owner'],
      [{ endpoint: foreign[0].url }, 'by the platform'],
    ] as const;
    for (const [way, message] of cases) {
      const plane = await createPlane(workspace, way);
      await annotate(plane);
      expect(await notTrusted(plane, 'IssuerConflict', message)).not.toContain(crowd[0].plane.name);
      await cluster.remove(CONTROL_PLANE, plane);
    }
    expect(await userOf(crowd[0].tenant.token())).toBe(crowd[0].plane.user);
  });

  test('a condition that another controller drops comes back, and its own stay', async () => {
    const theirs = {
      type: 'Meta',
      status: 'True',
      reason: 'Fine',
      message: '',
      lastTransitionTime: '2020-01-01T00:00:00Z',
    };
    await setStatus(mine, { conditions: [theirs], oidcIssuer: { prefix: 'system:' } });
    await trusted(mine, mine.prefix);
    const { status } = await cluster.ready(CONTROL_PLANE, mine);
    expect(status.conditions).toContainEqual(theirs);
    expect(status.oidcIssuer).toEqual({ prefix: mine.prefix });
  });

  test('the 65th gets a clear condition', async () => {
    latecomer = await tenantWithPlane();
    await annotate(latecomer.plane);
    await notTrusted(latecomer.plane, 'LimitReached', 'at most 64 issuers');
    expect(parse(readConfig()).jwt).toHaveLength(64);
  });

  test('trust outlives a failed check', async () => {
    const { tenant, plane } = crowd[1];
    tenant.goDown();
    await worker.sweep();
    await trusted(plane, 'Trust ends at');
    expect(await userOf(tenant.token())).toBe(plane.user);
  });
});

describe('revoking while another trusted issuer is down', () => {
  test.concurrent('by removing the annotation', async () => {
    await annotate(mine, null);
    await released(mine);
    await refused(realToken);
    expect(await registrationOf(mine)).toBeUndefined();
    await trusted(crowd[1].plane, 'Trust ends at');
    for (const { tenant, plane } of [crowd[0], crowd[1], crowd[8]])
      expect(await userOf(tenant.token())).toBe(plane.user);
  });

  test.concurrent('by another value, on a paused ControlPlane that hangs in a check', async () => {
    const { tenant, plane } = crowd[2];
    const { requests } = tenant;
    tenant.hangs = true;
    await cluster.annotate(CONTROL_PLANE, plane, { [RECONCILE_AT]: 'now' });
    await eventually(() => expect(tenant.requests).toBeGreaterThan(requests));
    await cluster.annotate(CONTROL_PLANE, plane, { [TRUSTED]: 'True', [PAUSED]: 'true' });
    await notTrusted(plane, 'InvalidAnnotation', 'is "True"');
    await refused(() => tenant.token());
    await annotate(plane, null);
    await released(plane);
  });

  test.concurrent('by deletion', async () => {
    const { tenant, plane } = crowd[3];
    await letList(workspace, plane.user);
    await eventually(() => listAs(tenant.token(), workspace));
    await cluster.remove(CONTROL_PLANE, plane);
    await refused(() => tenant.token());
  });
});

describe('afterwards', () => {
  test.concurrent('the issuer that was down recovers unaided, and the 65th gets its place', async () => {
    crowd[1].tenant.faults = {};
    for (const { tenant, plane } of [crowd[1], latecomer]) {
      await eventually(async () => expect(await trusted(plane)).not.toContain('failed'));
      expect(await userOf(tenant.token())).toBe(plane.user);
    }
  });

  test.concurrent('a namesake gets a new prefix and none of the old rights', async () => {
    const { tenant, plane: old } = crowd[3];
    const plane = await createPlane(crowdSpace, { name: old.name, kubeconfig: kubeconfigOf(tenant) });
    expect(await userOf(tenant.token())).toBeUndefined();
    await annotate(plane);
    await trusted(plane);
    expect(await userOf(tenant.token())).toBe(plane.user);
    await expect(listAs(tenant.token(), workspace)).rejects.toMatchObject({ code: 403 });
  });

  test.concurrent(
    "the second API server is reached by its endpoint alone, and confirmed by the file's hash",
    async () => {
      const plane = await createPlane(workspace, { endpoint: SECOND_SERVER });
      await annotate(plane);
      await trusted(plane, 'has loaded the file');
      expect(await userOf(realToken())).toBe(plane.user);
    },
  );

  test.concurrent('flapping ends in the last state asked for', async () => {
    const [on, off] = [crowd[4], crowd[5]];
    for (const value of [null, 'true', null, 'true', 'false'])
      await Promise.all([on, off].map(({ plane }) => annotate(plane, value)));
    await released(on.plane);
    expect(await registrationOf(on.plane)).toBeUndefined();
    await refused(() => on.tenant.token());
    await annotate(on.plane);
    await released(off.plane);
    await cluster.ready(CONTROL_PLANE, on.plane);
    await eventually(async () =>
      expect([await userOf(on.tenant.token()), await userOf(off.tenant.token())]).toEqual([
        on.plane.user,
        undefined,
      ]),
    );
  });
});

describe('with nothing else going on', () => {
  test('a sweep follows a key rotation, and restores a deleted copy without its issuer', async () => {
    const { tenant, plane } = crowd[6];
    const old = await tenant.token();
    expect(await userOf(old)).toBe(plane.user);
    tenant.rotate();
    expect(await userOf(tenant.token())).toBeUndefined();

    const down = crowd[9];
    const copyOf = async () =>
      (await sandbox.kube.list<any>(ISSUER_MIRROR)).find(({ issuer }) => issuer === down.tenant.url);
    const { metadata, keys } = await copyOf();
    down.tenant.goDown();
    await cluster.remove(ISSUER_MIRROR, metadata);

    await worker.sweep();
    await eventually(async () => expect(await userOf(tenant.token())).toBe(plane.user));
    await eventually(async () => expect(await userOf(old)).toBeUndefined());
    await eventually(async () => expect((await copyOf()).keys).toEqual(keys));
    await eventually(async () => expect(await userOf(down.tenant.token())).toBe(down.plane.user));
  });

  test('the API server has called no tenant, and strangers cannot list the copies', async () => {
    expect(crowd.filter(({ tenant }) => tenant.otherRequests > 0)).toEqual([]);
    expect(foreign[0].otherRequests).toBeGreaterThan(0);
    const list = sandbox.kube.transport.server + urlPath(ISSUER_MIRROR);
    await expect(fetchJson(list, { guard: 'none', limitBytes: 1e6, tls: { ca: CA } })).rejects.toMatchObject({
      status: 403,
    });
  });

  test('history names the steps, and holds no credential', async () => {
    expect(await worker.effects(`${worker.idOf(CONTROL_PLANE, mine)}/`)).toEqual(
      expect.arrayContaining([
        'discoverIssuer',
        'verifyIssuer',
        'registerIssuer',
        'reviewFreshToken',
        'withdrawIssuer',
        'confirmWithdrawal',
      ]),
    );
    const { token } = parse((await cluster.secret(ACCESS_SECRET))!.kubeconfig).users[0].user;
    const visible = await worker.everythingVisible([CONTROL_PLANE, ISSUER_REGISTRATION]);
    expect(leaked(visible, [token, 'BODY-CANARY', ...crowd.map(({ tenant }) => tenant.credential)])).toEqual(
      [],
    );
    expect(visible).not.toMatch(/eyJ[\w-]+\.eyJ/);
  });

  test('a starting worker sweeps the orphans, and a new publisher follows that removal to its reload', async () => {
    await worker.kill();
    for (const namespace of [workspace, crowdSpace]) {
      for (const { metadata } of await sandbox.kube.list(CONTROL_PLANE, { namespace })) {
        await sandbox.kube.patch(CONTROL_PLANE, metadata, { metadata: { finalizers: null } });
        await sandbox.kube.delete(CONTROL_PLANE, metadata);
      }
    }
    // One entry has not even a record left.
    await cluster.remove(ISSUER_REGISTRATION, (await registrationOf(crowd[7].plane)).metadata);
    await worker.start();
    await eventually(async () =>
      expect([readConfig(), await sandbox.kube.list(ISSUER_REGISTRATION)]).toEqual([foreignText, []]),
    );

    // As the upgrade replaces it. No record is left to tell of the removal.
    const workflowId = `${worker.cluster}/publishIssuers`;
    const { workflow } = worker.temporal;
    await workflow.getHandle(workflowId).terminate();
    const progress = async () => (await cluster.get(ISSUER_PUBLISHER, THE_PUBLISHER)).status;
    expect(await progress()).toHaveProperty('reload');
    await workflow.execute('publishIssuers', { workflowId, taskQueue: taskQueueOf(worker.cluster) });
    await loaded((text) => expect(text).toBe(foreignText), sandbox, 0);
    expect(await progress()).not.toHaveProperty('reload');
    await eventually(async () => expect(await userOf(realToken())).toBeUndefined());
    await eventually(async () => {
      await worker.sweep();
      expect(await sandbox.kube.list(ISSUER_MIRROR)).toEqual([]);
    });
  });
});
