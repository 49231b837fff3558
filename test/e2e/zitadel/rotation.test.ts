import { setTimeout as pause } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { SECRET } from '../../../src/api/builtin.ts';
import { ADOPT, ALLOWED_NAMESPACES } from '../../../src/api/kind.ts';
import { ROTATE_AT, ROTATE_EVERY, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import * as kinds from '../../../src/api/zitadel/kinds.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { describeSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import * as api from './api.ts';
import { KINDS, cluster, discardAll, openProject, thing, useWorker, type Thing } from './harness.ts';
import { lostReply } from './proxy.ts';

const DAY_MS = 86_400_000;
const REREAD_MS = 2000;
const daysLeft = ({ expiresAt }: any) => Math.round((Date.parse(expiresAt) - Date.now()) / DAY_MS);

describeSlow('rotation', () => {
  const { worker, proxy, tenant, neighbour, trusted, keySecret } = useWorker();
  const everSeen = new Set<string>();
  let project: Awaited<ReturnType<typeof openProject>>;
  beforeAll(async () => {
    project = await openProject(await api.handMadeOrg());
  });

  async function valueOf(subject: Thing): Promise<string> {
    const secret = await subject.secret();
    const value = secret.token ?? secret['key.json'] ?? secret.client_secret;
    everSeen.add(value.startsWith('{') ? JSON.parse(value).key.split('\n')[5] : value);
    return value;
  }
  const works = (value: string) =>
    (!value.startsWith('{')
      ? api.tokenWorks
      : JSON.parse(value).userId
        ? api.machineKeyWorks
        : api.appKeyWorks)(value);
  const working = (...values: string[]) => Promise.all(values.map(works));

  /** Rereads its Secret only now and then. Stopping it gives Zitadel's answers. */
  async function client(subject: Thing) {
    const state = { value: await valueOf(subject), readAt: Date.now(), stopped: false };
    const answers = new Set<unknown>();
    const running = (async () => {
      for (; !state.stopped; await pause(400)) {
        if (Date.now() > state.readAt + REREAD_MS)
          Object.assign(state, { value: await valueOf(subject), readAt: Date.now() });
        answers.add(await works(state.value).catch((error: unknown) => error));
      }
    })();
    return {
      hasReread: () => eventually(async () => expect(state.value).toBe(await valueOf(subject))),
      stop: () => ((state.stopped = true), running.then(() => [...answers])),
    };
  }

  async function token(spec = {}) {
    const user = tenant.machine();
    const subject = tenant.token({ userRef: user.name.name, ...spec });
    await Promise.all([user.sync(), subject.sync()]);
    return subject;
  }

  const makers: Record<string, () => Promise<{ subject: Thing; live(): Promise<string[]> }>> = {
    async "a machine user's key"() {
      const subject = tenant.machine({ keyExpirationDays: 40 });
      const { userId } = await subject.sync();
      return { subject, live: () => api.keyIdsOf(userId) };
    },
    async 'an application key'() {
      const app = tenant.app(project.name, { authMethod: 'private_key_jwt' });
      const subject = tenant.appKey({ projectRef: project.name, appRef: app.name.name, expirationDays: 40 });
      const [{ appId }] = await Promise.all([app.sync(), subject.sync()]);
      return { subject, live: () => api.appKeyIdsOf(appId) };
    },
    async 'a token'() {
      const subject = await token({ expirationDays: 40 });
      const { userId } = await subject.status();
      return { subject, live: () => api.tokenIdsOf(userId) };
    },
  };

  describe.each(Object.entries(makers))('%s', (_name, make) => {
    test('serves a slow client through three rotations, ends at once after a leak, and leaves no third', async () => {
      const { subject, live } = await make();
      await api.soon(async () => works(await valueOf(subject)), true);
      const reader = await client(subject);
      let answers: unknown[];
      try {
        for (let round = 0; round < 3; round++) {
          const old = await valueOf(subject);
          expect(daysLeft(await subject.rotate())).toBe(40);
          await reader.hasReread();
          expect(await working(old, await valueOf(subject))).toEqual([true, true]);
          await subject.endOverlap();
          expect(await works(old)).toBe(false);
        }
      } finally {
        answers = await reader.stop();
      }
      expect(answers).toEqual([true]);

      const values = [await valueOf(subject)];
      const rotate = async (options = '') => {
        await subject.rotate(options);
        values.push(await valueOf(subject));
      };
      await rotate();
      await rotate();
      await subject.reconcile();
      expect(await working(...values)).toEqual([false, true, true]);
      await api.soon(async () => (await live()).length, 2);

      await rotate(';overlap=0');
      await subject.rotated('Rotated');
      expect(await working(...values)).toEqual([false, false, false, true]);

      await rotate();
      await subject.remove();
      await api.soon(() => working(...values.slice(3)), [false, false]);
    }, 600_000);
  });

  test('a client secret changes only with no overlap, under the same client ID', async () => {
    const secretRef = { name: unique('app'), keys: { clientId: 'id' }, extraData: { issuer: 'x' } };
    const app = tenant.app(project.name, { secretRef });
    const { clientId } = await app.sync();
    const old = await valueOf(app);
    await app.askToRotate();
    expect(await app.rotated('OverlapImpossible')).toContain('--overlap 0');
    await app.ready();
    expect(await valueOf(app)).toBe(old);

    proxy.inject(/^GenerateClientSecret$/, (await app.status()).appId, lostReply, 1);
    await app.rotate(';overlap=0');
    await app.rotated('Rotated');
    await app.reconcile();
    const next = await valueOf(app);
    expect(await app.secret()).toEqual({ id: clientId, client_secret: next, issuer: 'x' });
    expect(await api.clientSecretWorks(clientId, next)).toBe(true);
    expect(await api.clientSecretWorks(clientId, old)).toBe(false);
    expect(await worker.effects(worker.idOf(app.kind, app.name))).not.toContain('issueClientSecret');
  });

  test('a token whose reply was lost is revoked, and a short overlap ends by itself', async () => {
    const subject = await token();
    const [{ userId }, old] = [await subject.status(), await valueOf(subject)];
    proxy.inject(/^AddPersonalAccessToken$/, userId, lostReply, 1);
    await subject.rotate(';overlap=2s');
    await subject.rotated('Rotated');
    expect(await working(old, await valueOf(subject))).toEqual([false, true]);
    await api.soon(() => api.tokenIdsOf(userId), [(await subject.status()).tokenId]);
  });

  test('a shared Secret keeps the keys of others, and one that moves during an overlap takes the new token along', async () => {
    const name = unique('shared');
    const user = tenant.machine({ keySecretRef: { name } });
    const subject = tenant.token({
      userRef: user.name.name,
      tokenSecretRef: { name, extraData: { a: 'b' } },
    });
    await Promise.all([user.sync(), subject.sync()]);
    const before = await subject.secret();
    const [{ keyId }] = await Promise.all([user.rotate(), subject.rotate()]);
    const after = await subject.secret();
    expect(after).toMatchObject({ a: 'b', key_id: keyId });

    await subject.sync({ tokenSecretRef: { name: unique('moved') } });
    expect(await subject.secret()).toEqual({ token: after.token });
    const all = [before.token, before['key.json'], after.token, after['key.json']];
    expect(await working(...all)).toEqual([true, true, true, true]);
    await Promise.all([user.endOverlap(), subject.endOverlap()]);
    expect(await working(...all)).toEqual([false, false, true, true]);
  });

  test.each<[string, (subject: Thing, old: Record<string, string>) => Promise<unknown>]>([
    ['its Secret is deleted', (subject) => cluster.kube.delete(SECRET, subject.secretName())],
    ['the old token is put back', (subject, old) => cluster.putSecret(subject.secretName(), old)],
    ['it names a user who is missing', (subject) => subject.apply({ userRef: 'nobody' })],
  ])('both tokens of an overlap end when %s', async (_name, change) => {
    const subject = await token();
    const old = await subject.secret();
    await subject.rotate();
    const values = [old.token, await valueOf(subject)];
    await change(subject, old);
    await api.soon(() => working(...values), [false, false]);
  });

  test('a key and a token in their overlap can be deleted after their project and their user', async () => {
    const own = await openProject(await api.handMadeOrg());
    const [app, user] = [tenant.app(own.name, { authMethod: 'private_key_jwt' }), tenant.machine()];
    const key = tenant.appKey({ projectRef: own.name, appRef: app.name.name });
    const pat = tenant.token({ userRef: user.name.name });
    await Promise.all([app, user, key, pat].map((each) => each.sync()));
    await Promise.all([key, pat, user].map((each) => each.rotate()));
    await api.projects.deleteProject(own);
    await user.remove();
    await Promise.all([key.remove(), pat.remove()]);
    await app.remove();
  });

  test('an expired key that was found is rotated only once it is adopted, and is then renewed before it expires', async () => {
    const { userId, userName: username } = await api.handMadeMachine(project.orgId);
    const { keyContent } = await eventually(() =>
      api.users.addKey({ userId, expirationDate: new Date(Date.now() + 3000) }),
    );
    const user = trusted.machine({ username, name: 'By hand', keyExpirationDays: 3 });
    await cluster.putSecret(user.secretName(), { 'key.json': keyContent.toString() });
    await api.soon(
      async () => Date.parse(JSON.parse(keyContent.toString()).expirationDate) < Date.now(),
      true,
    );
    await user.with({ [ROTATE_AT]: 'now' }).apply();
    expect(await user.is('Stalled', 'CredentialExpired')).toContain(
      `authloom rotate machineuser/${user.name.name} -n ${trusted.namespace}`,
    );
    await user.rotated('AdoptionRequired');
    expect(await valueOf(user)).toBe(keyContent.toString());

    await user.annotate({ [ADOPT]: 'true', [ROTATE_EVERY]: '30d' });
    await user.rotated('Overlapping');
    const status = await user.ready();
    expect(await works(await valueOf(user))).toBe(true);
    expect(daysLeft(status)).toBe(3);
    expect(daysLeft({ expiresAt: status.credentials.key.nextRotationAt })).toBe(2);
  });

  test('a token that Zitadel refuses is mended', async () => {
    const subject = await token();
    const { userId: id, orgId } = await subject.status();
    await api.management(orgId).deactivateUser({ id });
    await api.management(orgId).reactivateUser({ id });
    await api.soon(async () => works(await valueOf(subject)), false);
    await api.users.getUserByID({ userId: id });
    await cluster.reconcile(subject.kind, subject.name, 'Waiting');
    await subject.is('Waiting', 'CredentialRefused');
    await subject.rotate(';overlap=0');
    await subject.rotated('Rotated');
    expect(await works(await valueOf(subject))).toBe(true);
  });

  test("a request that precedes the takeover of the replaced operator's token is answered", async () => {
    const { userId } = await api.handMadeMachine(project.orgId);
    const { tokenId, token: old } = await api.users.addPersonalAccessToken({
      userId,
      expirationDate: api.inDays(300),
    });
    const subject = tenant.token({ userId });
    await cluster.putSecret(subject.secretName(), { token: old });
    await subject.inherit({ tokenId });
    await subject.askToRotate();
    await subject.resume();
    await subject.rotated('Overlapping');
    expect(await subject.reconcile()).toMatchObject({ origin: 'Inherited' });
    const values = [old, await valueOf(subject)];
    expect(await working(...values)).toEqual([true, true]);
    await subject.endOverlap();
    expect(await working(...values)).toEqual([false, true]);
  });

  test('nothing is issued for a Secret that cannot be written, or in another instance', async () => {
    const subject = await token();
    const { userId, instanceId } = await subject.status();
    const bind = (id: string) =>
      cluster.kube.patch(subject.kind, subject.name, { status: { instanceId: id } }, 'status');
    await cluster.kube.patch(SECRET, subject.secretName(), { immutable: true });
    proxy.calls = [];
    await bind('another');
    await subject.askToRotate();
    await subject.rotated('OtherInstance');
    await bind(instanceId);
    await subject.askToRotate();
    expect(await subject.rotated('SecretConflict')).toContain('is immutable');
    await subject.ready();
    expect(proxy.writes(userId)).toEqual([]);
  });

  test('a machine user that loses its project keeps its overlap, and its key can still be rotated', async () => {
    const own = thing(kinds.PROJECT, { organizationId: project.orgId });
    await own.with({ [ALLOWED_NAMESPACES]: neighbour.namespace }).sync();
    const user = neighbour.machine({ projectRef: own.name.name });
    await user.sync();
    const old = await valueOf(user);
    await user.rotate();
    await own.with({ [ALLOWED_NAMESPACES]: tenant.namespace }).sync();
    await eventually(async () => expect((await user.status()).ownedProjectId).toBeUndefined());
    const current = await valueOf(user);
    expect(await working(old, current)).toEqual([true, true]);
    await user.askToRotate(';overlap=0');
    await eventually(async () =>
      expect(await working(old, current, await valueOf(user))).toEqual([false, false, true]),
    );
  });

  test('no credential is in history, logs or status', async () => {
    const visible = await worker.everythingVisible(KINDS);
    expect(visible).toMatch(/Store token \d+ in place of \d+/);
    expect(leaked(visible, [...everSeen])).toEqual([]);
  });

  test("a project's owner rotates its client secrets and application keys", async () => {
    const own = await api.handMadeProject(project.orgId);
    const { userId } = await api.handMadeMachine();
    await api.management(own.orgId).addProjectMember({ ...own, userId, roles: ['PROJECT_OWNER'] });
    const { keyContent } = await api.users.addKey({ userId, expirationDate: api.inDays(1) });
    await api.soon(() => works(keyContent.toString()), true);
    await worker.kill();
    await discardAll();
    await cluster.putSecret(keySecret, { 'worker-key.json': keyContent.toString() });
    await worker.start(['--mode', 'project-owner', '--project', own.name]);

    const [app, keyed] = [tenant.app(own.name), tenant.app(own.name, { authMethod: 'private_key_jwt' })];
    const key = tenant.appKey({ projectRef: own.name, appRef: keyed.name.name });
    const [{ clientId }] = await Promise.all([app, keyed, key].map((each) => each.sync()));
    const [secret, keyFile] = [await valueOf(app), await valueOf(key)];
    for (const each of [app, key]) await each.annotate({ [ROTATE_OVERLAP]: '0', [ROTATE_AT]: 'now' });
    for (const each of [app, key]) await each.rotated('Rotated');
    expect(await working(keyFile, await valueOf(key))).toEqual([false, true]);
    expect(await api.clientSecretWorks(clientId, secret)).toBe(false);
    expect(await api.clientSecretWorks(clientId, await valueOf(app))).toBe(true);
  });
});
