import { beforeAll, describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { testSlow } from '../../support/slow.ts';
import * as api from './api.ts';
import { cluster, discardAll, openProject, thing, useWorker, type Thing } from './harness.ts';
import { emptyReply, lostReply, refusal } from './proxy.ts';

const { worker, proxy, tenant, trusted } = useWorker();
let orgId: string;
let project: any;

beforeAll(async () => {
  orgId = await api.handMadeOrg();
  project = await openProject(orgId, ['a']);
});

const appsNamed = async ({ name }: Thing) =>
  (await api.appsIn(project)).filter((app) => app.name === name.name).map(({ id }) => id);

/** Each gives a resource with a credential that Zitadel shows once, the call that issues it, and what that call mentions. */
const CREDENTIALS: Record<string, () => Promise<any>> = {
  async 'client secret'() {
    const subject = tenant.app(project.name);
    const works = (secret: any) => api.clientSecretWorks(secret.client_id, secret.client_secret);
    return {
      subject,
      call: /CreateApplication$/,
      mentions: subject.name.name,
      works,
      idField: 'appId',
      live: () => appsNamed(subject),
    };
  },
  async 'machine key'() {
    const subject = tenant.machine();
    const { userId } = await subject.sync();
    const begin = () => cluster.kube.delete(SECRET, subject.secretName());
    const works = (secret: any) => api.machineKeyWorks(secret['key.json']);
    return {
      subject,
      begin,
      call: /AddKey/,
      mentions: userId,
      works,
      idField: 'keyId',
      live: () => api.keyIdsOf(userId),
    };
  },
  async 'application key'() {
    const { appId } = await tenant.app(project.name, { authMethod: 'private_key_jwt' }).sync();
    const subject = tenant.appKey({ projectRef: project.name, appId });
    const works = (secret: any) => api.appKeyWorks(secret['key.json']);
    return {
      subject,
      call: /CreateApplicationKey/,
      mentions: appId,
      works,
      idField: 'keyId',
      live: () => api.appKeyIdsOf(appId),
    };
  },
  async token() {
    const { userId } = await tenant.machine().sync();
    const works = (secret: any) => api.tokenWorks(secret.token);
    return {
      subject: tenant.token({ userId }),
      call: /AddPersonalAccessToken/,
      mentions: userId,
      works,
      idField: 'tokenId',
      live: () => api.tokenIdsOf(userId),
    };
  },
};

const start = ({ subject, begin }: any) => (begin ? begin() : subject.apply());

/** Zitadel has exactly one, which the status names and the Secret holds. Gives the Secret. */
async function holdsExactlyOne({ subject, works, idField, live }: any) {
  await api.soon(async () => {
    const [status, secret] = [await subject.ready(), await subject.secret()];
    return [
      secret && (await works(secret)),
      (await live()).map((id: string) => id === status[idField]),
      status.issuing,
      status.pending,
    ];
  }, [true, [true], undefined, undefined]);
  return subject.secret();
}

describe('a lost reply', () => {
  test.concurrent.each(Object.keys(CREDENTIALS))(
    'leaves exactly one %s; deleting its Secret replaces and revokes it',
    async (name) => {
      const credential = await CREDENTIALS[name]!();
      let lost = 0;
      proxy.inject(credential.call, credential.mentions, (pass) => (lost++, lostReply(pass)), 1);
      await start(credential);
      const first = await holdsExactlyOne(credential);
      expect(lost).toBe(1);

      await cluster.kube.delete(SECRET, credential.subject.secretName());
      expect(await holdsExactlyOne(credential)).not.toEqual(first);
      await api.soon(() => credential.works(first), false);
    },
  );

  test.concurrent('makes no second organization, project, user, grant or member', async () => {
    const [name, { userId }] = [unique('lost'), await api.handMadeMachine()];
    proxy.inject(/AddOrganization/, name, lostReply, 1);
    proxy.inject(/CreateProject/, name, lostReply, 1);
    proxy.inject(/AddMachineUser/, name, lostReply, 1);
    proxy.inject(/AddUserGrant/, userId, lostReply, 1);
    proxy.inject(/AddProjectMember/, userId, lostReply, 1);
    const all = [
      thing(kinds.ORGANIZATION, { displayName: name }),
      thing(kinds.PROJECT, { roles: ['a'] }, name),
      tenant.machine({}, name),
      tenant.thing(kinds.USER_GRANT, { projectRef: project.name, userId, roleKeys: ['a'] }),
      tenant.thing(kinds.PROJECT_MEMBER, { projectRef: project.name, userId, roles: ['PROJECT_OWNER'] }),
    ];
    expect(await Promise.all(all.map((each) => each.sync()))).toMatchObject(
      all.map(() => ({ origin: 'Created' })),
    );
    expect([...proxy.writes(name), ...proxy.writes(userId)].sort()).toEqual([
      'AddMachineUser',
      'AddOrganization',
      'AddProjectMember',
      'AddUserGrant',
      'CreateProject',
    ]);
  });

  test.concurrent(
    'makes no second provider, though its list trails and names need not be unique',
    async () => {
      const provider = await tenant.provider();
      const { name } = provider.name;
      proxy.inject(
        /AddGoogleProvider/,
        name,
        (pass) => (proxy.inject(/ListProviders/, name, emptyReply, 2), lostReply(pass)),
        1,
      );
      const { idpId } = await provider.sync();
      expect((await api.providersNamed(name)).map(({ id }) => id)).toEqual([idpId]);
    },
  );

  test.concurrent('to a call that wrote nothing is waited out, and the call made again', async () => {
    const app = tenant.app(project.name);
    proxy.inject(/CreateApplication/, app.name.name, () => refusal(14, 'Away'), 1);
    const { appId } = await app.sync();
    await api.soon(() => appsNamed(app), [appId]);
  });

  test.concurrent('leaves no orphan when the resource is deleted next', async () => {
    const app = tenant.app(project.name);
    let recover = () => {};
    const outage = () =>
      void (recover = proxy.inject(/GetAppByID|ListApps/, home.projectId, () => refusal(14, 'Away')));
    const home = await api.handMadeProject(orgId);
    proxy.inject(/CreateApplication/, app.name.name, (pass) => (outage(), lostReply(pass)), 1);
    await (await app.apply({ project: home.projectId })).is('Retrying', 'ZitadelUnavailable');
    const { pending } = await app.status();
    expect(pending.failedAt >= pending.since).toBe(true);
    expect((await api.appIn(pending)).name).toBe(app.name.name);
    await app.startDeleting();
    recover();
    await app.remove();
    await expect(api.appIn(pending)).rejects.toMatchObject(api.NOT_FOUND);
  });
});

test.concurrent("an app that Zitadel's read model skips is made again, and its secret works", async () => {
  const home = await api.handMadeProject(orgId);
  const recover = proxy.inject(/GetAppByID/, home.projectId, () => refusal(5, 'No app (QUERY-pCP8P)'));
  proxy.inject(/DeleteApplication/, home.projectId, (pass) => (recover(), pass()), 1);
  const app = tenant.app(home.projectId);
  const { appId } = await app.sync();
  expect(proxy.writes(home.projectId)).toEqual([
    'CreateApplication',
    'DeleteApplication',
    'CreateApplication',
  ]);
  await api.soon(async () => (await api.appsIn(home)).map(({ id }) => id), [appId]);
  const secret = (await cluster.secret(app.secretName()))!;
  expect(await api.clientSecretWorks(secret.client_id, secret.client_secret)).toBe(true);
});

describe('trouble in Zitadel', () => {
  const troubles = [
    { name: 'an outage', code: 14, text: 'Away', reason: 'ZitadelUnavailable' },
    { name: 'a quota', code: 8, text: 'Quota exhausted', reason: 'ZitadelUnavailable' },
    {
      name: 'NOT_FOUND for the instance',
      code: 5,
      text: 'unable to set instance using origin x',
      reason: 'ZitadelInstanceNotFound',
    },
    {
      name: 'NOT_FOUND for a membership',
      code: 5,
      text: 'membership not found (AUTHZ-cdgFk)',
      reason: 'ZitadelPermissionDenied',
    },
    {
      name: 'a failed lookup of the organization',
      code: 7,
      text: "Organisation doesn't exist (AUTH-Bs7Ds)",
      reason: 'ZitadelPermissionDenied',
    },
  ];
  test.concurrent.each(troubles)(
    '$name causes no recreation and drops no finalizer',
    async ({ code, text, reason }) => {
      const app = tenant.app(project.name);
      const { appId } = await app.sync();
      const recover = proxy.inject(/./, appId, () => refusal(code, text));
      await cluster.reconcile(app.kind, app.name, 'Retrying');
      await app.startDeleting();
      expect(await app.is('Retrying', reason)).toContain('deletion-policy=orphan');
      expect(await appsNamed(app)).toEqual([appId]);
      expect(proxy.writes(app.name.name)).toEqual(['CreateApplication']);
      recover();
      await app.remove();
      await api.soon(() => appsNamed(app), []);
    },
  );

  test.concurrent('a list that trails leads to adoption, not to a second project', async () => {
    const { name, projectId } = await api.handMadeProject(orgId);
    proxy.inject(/ListProjects/, name, emptyReply, 2);
    expect(await thing(kinds.PROJECT, { organizationId: orgId }, name).sync()).toMatchObject({
      projectId,
      origin: 'Adopted',
    });
  });

  test.concurrent('no project is made in an organization that is deleted', async () => {
    const deleted = await api.handMadeOrg();
    await api.admin.removeOrg({ orgId: deleted });
    const subject = await thing(kinds.PROJECT, { organizationId: deleted }).apply();
    await subject.is('Waiting', 'OrganizationMissing');
    expect(proxy.writes(deleted)).toEqual([]);
  });

  test.concurrent.each(['project', 'organization'])(
    'resources whose %s was deleted first are let go',
    async (parent) => {
      const home = await api.handMadeProject(await api.handMadeOrg(), ['a']);
      const projectRef = home.projectId;
      const [app, user] = [
        trusted.app(projectRef, { authMethod: 'private_key_jwt' }),
        trusted.machine({ projectRef }),
      ];
      const { userId } = await api.handMadeMachine(home.orgId);
      await Promise.all([app.sync(), user.sync()]);
      const all = [
        trusted.appKey({ projectRef, appRef: app.name.name }),
        trusted.token({ userRef: user.name.name }),
        trusted.thing(kinds.PROJECT_GRANT, { projectRef, grantedOrgId: orgId }),
        trusted.thing(kinds.USER_GRANT, { projectRef, userId, roleKeys: ['a'] }),
        trusted.thing(kinds.PROJECT_MEMBER, { projectRef, userId, roles: ['PROJECT_OWNER'] }),
        thing(kinds.LOCKOUT_POLICY, { organizationId: home.orgId, maxPasswordAttempts: 3 }),
      ];
      await Promise.all(all.map((each) => each.sync()));
      await (parent === 'project' ? api.projects.deleteProject(home) : api.admin.removeOrg(home));
      await Promise.all([app, user, ...all].map((each) => each.remove()));
    },
  );

  testSlow('more than 1,000 roles are all seen, in one reply since Zitadel cannot sort them', async () => {
    const home = await api.handMadeProject(orgId);
    const roles = Array.from({ length: 1050 }, (_, at) => `r${at}`);
    await api
      .management(orgId)
      .bulkAddProjectRoles({ ...home, roles: roles.map((key) => ({ key, displayName: key })) });
    const subject = thing(
      kinds.PROJECT,
      { organizationId: orgId, roles: [...roles.slice(0, -1), 'new'] },
      home.name,
    ).adopting();
    await subject.sync();
    expect(proxy.writes(home.projectId)).toEqual(['RemoveProjectRole', 'AddProjectRole']);
    const lists = proxy.calls.filter(
      ({ method, body }) => method === 'ListProjectRoles' && body.includes(home.projectId),
    );
    expect(new Set(lists.map(({ body }) => body.toString('hex'))).size).toBe(1);
    await subject.remove();
  });
});

test("one project's writes go one at a time, a collision is tried again, and a sweep reads its apps in one call", async () => {
  const home = await api.handMadeProject(orgId);
  let [running, most] = [0, 0];
  proxy.inject(
    /CreateApplication/,
    home.projectId,
    () => refusal(2, 'ERROR: duplicate key value (SQLSTATE 23505)'),
    3,
  );
  proxy.inject(
    /CreateApplication/,
    home.projectId,
    (pass) => ((most = Math.max(most, ++running)), pass().finally(() => running--)),
  );
  const apps = Array.from({ length: 8 }, () => tenant.app(home.projectId));
  await Promise.all(apps.map((app) => app.sync()));
  expect([most, proxy.writes(home.projectId).length]).toEqual([1, 8 + 3]);
  await api.soon(async () => (await api.appsIn(home)).length, 8);
  for (const app of apps)
    await api.soon(() => worker.effects(worker.idOf(app.kind, app.name)), ['createOIDCApp']);

  proxy.calls = [];
  await worker.sweep();
  const reads = proxy.calls.filter(({ method, body }) => /App/.test(method) && body.includes(home.projectId));
  expect(reads.map(({ method }) => method)).toEqual(['ListApps']);
});

testSlow('a worker killed between issuing and storing leaves exactly one of each credential', async () => {
  const credentials = await Promise.all(Object.values(CREDENTIALS).map((prepare) => prepare()));
  // In a project of its own: a write that hangs holds up the others of its project.
  const home = await api.handMadeProject(orgId);
  const [app] = credentials;
  app.subject.spec.project = home.projectId;
  app.live = async () => (await api.appsIn(home)).map(({ id }) => id);

  const issued = credentials.map(({ call, mentions }) => proxy.swallow(call, mentions));
  await Promise.all([...credentials.map(start), ...issued]);
  await worker.restart();
  await Promise.all(credentials.map(holdsExactlyOne));
});

test('a write whose attempt timed out does not land later', async () => {
  const app = tenant.app(project.name);
  const { appId } = await app.sync();
  // The plan reads the app, and then its step does, right before the write.
  let letGo = () => {};
  const held = new Promise<void>((reached) => {
    proxy.inject(/GetAppByID/, appId, (pass) => pass(), 1);
    proxy.inject(
      /GetAppByID/,
      appId,
      (pass) => new Promise<void>((go) => ((letGo = go), reached())).then(pass),
      1,
    );
  });
  await Promise.all([app.apply({ redirectUris: ['https://stale.example/'] }), held]);

  process.kill(worker.pid, 'SIGSTOP');
  try {
    const run = worker.temporal.workflow.getHandle(worker.idOf(app.kind, app.name));
    await eventually(async () =>
      expect((await run.describe()).raw.pendingActivities).toMatchObject([
        { activityType: { name: 'updateOIDCApp' }, attempt: 2 },
      ]),
    );
    await app.apply({ redirectUris: ['https://fresh.example/'] });
    letGo();
  } finally {
    process.kill(worker.pid, 'SIGCONT');
  }
  expect((await api.appIn(await app.ready())).oidcConfig!.redirectUris).toEqual(['https://fresh.example/']);
  expect(proxy.writes('stale.example')).toEqual([]);
});

async function outlastSilence(count: number) {
  await discardAll();
  const answers: (() => void)[] = [];
  const speak = proxy.inject(/./, '', (pass) => new Promise<void>((go) => answers.push(go)).then(pass));
  const all = await Promise.all(Array.from({ length: count }, () => thing(kinds.PROJECT, {}).apply()));
  await all.at(-1)!.is('Waiting', 'ZitadelUnavailable');
  // Letting go of one that holds nothing needs a worker, and no Zitadel.
  await all.pop()!.remove();
  await Promise.all(all.map((each) => each.is('Waiting', 'ZitadelUnavailable')));
  expect(answers.length).toBeLessThan(40);
  speak();
  for (const answer of answers) answer();
  for (const each of all) await each.ready();
}

test('40 resources wait for a Zitadel that is silent, without holding the worker, and go on once it is back', () =>
  outlastSilence(40));
testSlow('so do 250', () => outlastSilence(250));
