import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { minimalCrd } from '../../../sandbox/kubernetes/crd.ts';
import { AUTH_STACK, EXTERNAL_SECRET, targetConfig } from '../../../src/api/authstack/kinds.ts';
import { POD, SECRET } from '../../../src/api/builtin.ts';
import { ADOPT } from '../../../src/api/kind.ts';
import { conditionOf, manifest } from '../../../src/api/resource.ts';
import { ROTATE_AT, ROTATE_OVERLAP } from '../../../src/api/rotation.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { STORE_NAME, sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { tokenFromKey, whoIs, zitadelClient, type ZitadelAccess } from '../../support/zitadel.ts';

const DAY_MS = 24 * 3_600_000;
const ALL = ['adminPat', 'adminKey', 'loginPat'];
const HELM_CONFIG = targetConfig('helm', 'ClusterProviderConfig');
const everSeen = new Set<string>();

/** The admin's PAT, its key and the login's PAT. */
async function valuesOf(stack: TestStack) {
  const [key, pat, login] = await stack.credentials();
  const values = [pat!.pat!, key!['iam-admin.json']!, login!.pat!].map((value) => value.trim());
  for (const value of values)
    everSeen.add(value.startsWith('{') ? JSON.parse(value).key.split('\n')[1] : value);
  return values;
}

async function works(access: ZitadelAccess, value: string) {
  if (!value.startsWith('{')) return (await whoIs({ ...access, token: value })) !== undefined;
  return tokenFromKey(access, value, { audience: `https://${access.instanceHost}` }).then(
    () => true,
    (error) => (expect(error.message).toMatch(/got (400|500)/), false),
  );
}

async function working(stack: TestStack, values: string[]) {
  const access = await stack.zitadel();
  return Promise.all(values.map((value) => works(access, value)));
}

const annotate = (stack: TestStack, annotations: Record<string, string | null>) =>
  cluster.annotate(AUTH_STACK, stack.ref, annotations);
const rotated = (stack: TestStack, reason: string) =>
  cluster.condition(AUTH_STACK, stack.ref, 'Rotated', { reason });
const saidOf = async (stack: TestStack) => conditionOf(await stack.get(), 'Rotated')!.message;
const renew = (stack: TestStack, ...args: string[]) =>
  authloom(['pat', 'renew', `${stack.home}/identity`, ...args], sandbox.env);

/** Gives the values that it has replaced. */
async function rotate(stack: TestStack, options = '', names = ALL) {
  const [old, before] = [await valuesOf(stack), (await stack.get()).status.credentials];
  await annotate(stack, { [ROTATE_AT]: unique('now') + options });
  await eventually(async () => {
    const { status } = await stack.get();
    const stale = names.filter((name) => status.credentials?.[name]?.id === before?.[name]?.id);
    expect([stale, conditionOf(await stack.get(), 'Rotated')]).toEqual([[], expect.anything()]);
  });
  await stack.ready();
  return old;
}

async function endOverlap(stack: TestStack) {
  await annotate(stack, { [ROTATE_OVERLAP]: '0' });
  await rotated(stack, 'Rotated');
  await annotate(stack, { [ROTATE_OVERLAP]: null });
}

/** Runs `look` over and over until it is stopped, and gives what it has found. */
function meanwhile<T>(look: () => Promise<T>, everyMs = 100) {
  const found = new Set<T>();
  let stopped = false;
  const looking = (async () => {
    while (!stopped) {
      found.add(await look().catch((error) => error));
      await new Promise((resolve) => setTimeout(resolve, everyMs));
    }
  })();
  return () => ((stopped = true), looking.then(() => [...found]));
}

const readiness = (stack: TestStack) =>
  meanwhile(async () => {
    const object = await stack.get();
    const { status, reason } = conditionOf(object, 'Ready')!;
    return `${status} ${reason} ${object.status.ready} ${object.status.instanceId}`;
  });

async function loginPods(stack: TestStack) {
  const pods = await stack.target.kube.list(POD, { namespace: stack.namespace });
  return pods.map(({ metadata }) => metadata.name).filter((name) => name.includes('-login-'));
}

/** Another token of the admin's, as a person would make it. */
async function addToken(stack: TestStack, expirationDate: Date) {
  const access = await stack.zitadel();
  const [users, userId] = [zitadelClient(UserServiceDefinition, access), await whoIs(access)];
  const { token, tokenId } = await users.addPersonalAccessToken({ userId, expirationDate });
  const remove = async () =>
    zitadelClient(UserServiceDefinition, await stack.zitadel()).removePersonalAccessToken({
      userId,
      tokenId,
    });
  return { token, tokenId, remove };
}

const write = (stack: TestStack, name: string, pat: string, manager: string, annotations = {}) =>
  stack.target.kube.apply(
    SECRET,
    manifest(SECRET, { ...stack.named(name), annotations }, { data: { pat: btoa(pat) } }),
    manager,
  );

const inDays = (days: number) => new Date(Math.floor(Date.now() / 1000) * 1000 + days * DAY_MS);
const daysUntil = (time: string) => Math.round((Date.parse(time) - Date.now()) / DAY_MS);

describeSlow("a stack's credentials", () => {
  let worker: TestWorker;
  beforeAll(async () => {
    await sandbox.apply([minimalCrd(HELM_CONFIG)]);
    worker = await new TestWorker(sandbox, ['authstack', 'provider']).start();
  });
  afterAll(async () => {
    await TestStack.removeAll();
    await worker.close();
  });

  describe('with a push', () => {
    let stack: TestStack;
    let id: string;
    const reader = (name: string, spec = {}) =>
      cluster.apply(EXTERNAL_SECRET, stack.named(name), {
        spec: {
          secretStoreRef: { name: STORE_NAME, kind: 'ClusterSecretStore' },
          data: [{ secretKey: 'pat', remoteRef: { key: stack.pushPath, property: 'access_token' } }],
          ...spec,
        },
      });
    const read = (name: string) =>
      eventually(async () => (await cluster.secret(stack.named(name)))!.pat!.trim());

    beforeAll(async () => {
      stack = await TestStack.prepare();
      await stack.apply(stack.discovery, {
        externalSecrets: { pushCredentials: { enabled: true } },
        firstInstance: {
          iamAdmin: { patExpiration: inDays(100).toISOString() },
          loginClient: { patExpiration: inDays(20).toISOString() },
        },
      });
      id = (await stack.ready()).status.instanceId;
      await reader('reader');
    });

    test('rotate three times under a client, which is never refused, and the stack stays Ready', async () => {
      const access = await stack.zitadel();
      let held = await read('reader');
      const stopReading = meanwhile(async () => void (held = await read('reader')), 2000);
      const stopClient = meanwhile(() => works(access, held));
      const stopLooking = readiness(stack);
      for (let round = 0; round < 3; round++) {
        const pods = await loginPods(stack);
        const old = await rotate(stack);
        await rotated(stack, 'Overlapping');
        expect(await working(stack, old)).toEqual([true, true, true]);
        const now = await valuesOf(stack);
        await eventually(async () => expect(held).toBe(now[0]));
        await endOverlap(stack);
        expect(await working(stack, [...old, ...now])).toEqual([false, false, false, true, true, true]);
        expect([pods.length, (await loginPods(stack)).filter((pod) => pods.includes(pod))]).toEqual([1, []]);
      }
      await stopReading();
      expect(await stopClient()).toEqual([true]);
      expect(await stopLooking()).toEqual([`True Reconciled true ${id}`]);
      expect(await stack.revisions()).toEqual(['1:deployed']);
      expect(await worker.effects(worker.idOf(AUTH_STACK, stack.ref))).not.toContain(
        'replacePublishedPassword',
      );
      const { status } = await stack.get();
      expect(ALL.map((name) => daysUntil(status[`${name}ExpiresAt`]))).toEqual([100, 100, 20]);
    });

    test('a renewed admin PAT gives no all-clear for the others, and a second rotation leaves no third', async () => {
      const [first] = await valuesOf(stack);
      expect(await renew(stack, '--days', '700')).toMatchObject({ code: 0, stderr: '' });
      const object = await stack.ready();
      expect(daysUntil(object.status.adminPatExpiresAt)).toBe(700);
      expect(conditionOf(object, 'PatExpiring')?.message).toContain('The login PAT expires');

      const [second] = await rotate(stack, ';only=adminPat', ['adminPat']);
      expect(await working(stack, [first!, second!])).toEqual([false, true]);
      await endOverlap(stack);
    });

    test('a reader that cannot follow keeps the old PAT alive, and is named', async () => {
      await reader('once', { refreshPolicy: 'CreatedOnce' });
      const old = await read('once');
      await rotate(stack, ';only=adminPat;overlap=1s', ['adminPat']);
      await eventually(async () =>
        expect(await saidOf(stack)).toContain(`has reached ExternalSecret ${stack.namespace}/once.`),
      );
      expect(await working(stack, [old])).toEqual([true]);

      await cluster.remove(EXTERNAL_SECRET, stack.named('once'));
      await rotated(stack, 'Rotated');
      expect(await working(stack, [old])).toEqual([false]);
    });

    test('a Helm upgrade puts no old one back', async () => {
      const values = await valuesOf(stack);
      await stack.apply({ chartValues: { podAnnotations: { again: 'yes' } } });
      await stack.ready();
      expect([await stack.revisions(), await valuesOf(stack)]).toEqual([
        ['1:superseded', '2:deployed'],
        values,
      ]);
    });

    test('a lost key is replaced through the PAT, and revoked', async () => {
      const [, key] = await valuesOf(stack);
      await cluster.remove(SECRET, stack.named('iam-admin'));
      await annotate(stack, { [ROTATE_AT]: 'lost;only=adminKey;overlap=0' });
      const [, renewed] = await eventually(() => valuesOf(stack));
      await eventually(async () => expect(await working(stack, [key!, renewed!])).toEqual([false, true]));
    });

    test('deleting the stack during an overlap ends the old ones, and the new ones stay', async () => {
      const old = await rotate(stack);
      const now = await valuesOf(stack);
      expect(leaked(await worker.everythingVisible([AUTH_STACK]), [...everSeen])).toEqual([]);
      await stack.remove();
      await stack.apply();
      expect((await stack.ready()).status.instanceId).toBe(id);
      expect(await working(stack, [...old, ...now])).toEqual([false, false, false, true, true, true]);
    });
  });

  describe('in another cluster, with no push', () => {
    let stack: TestStack;
    let id: string;

    beforeAll(async () => {
      const file = sandbox.env.CONTROLPLANE_KUBECONFIG!;
      stack = await TestStack.prepare(new Cluster(sandbox.controlPlane));
      const secretRef = { name: 'kubeconfig', namespace: stack.home, key: 'value' };
      await cluster.putSecret(secretRef, { value: readFileSync(file, 'utf8') });
      await cluster.apply(
        HELM_CONFIG,
        { name: stack.home },
        { spec: { credentials: { source: 'Secret', secretRef } } },
      );
      await stack.apply(stack.discovery, { helmProviderConfigRef: { kind: 'ClusterProviderConfig' } });
      id = (await stack.ready()).status.instanceId;
    });
    afterAll(async () => {
      await stack.remove();
      await cluster.kube.delete(HELM_CONFIG, { name: stack.home });
    });

    test("an overlap of 0 ends all three, and spares the admin's other token", async () => {
      const other = await addToken(stack, inDays(5));
      const stopLooking = readiness(stack);
      const old = await rotate(stack, ';overlap=0');
      await rotated(stack, 'Rotated');
      expect(await working(stack, [...old, other.token])).toEqual([false, false, false, true]);
      expect(await stopLooking()).toEqual([`True Reconciled true ${id}`]);
    });

    test('a PAT that the released pat renew made is told by its expiry', async () => {
      const expiry = inDays(40);
      const [{ token }, other] = [await addToken(stack, expiry), await addToken(stack, inDays(41))];
      await write(stack, 'iam-admin-pat', token, 'authloom-cli', {
        'authloom.io/expires-at': expiry.toISOString(),
      });
      await rotate(stack, ';only=adminPat;overlap=0', ['adminPat']);
      await rotated(stack, 'Rotated');
      expect(await working(stack, [token, other.token])).toEqual([false, true]);
      expect(daysUntil((await stack.get()).status.adminPatExpiresAt)).toBe(40);
    });

    test('one that was supplied by hand needs consent, and is not guessed at', async () => {
      const mine = await addToken(stack, inDays(60));
      await write(stack, 'iam-admin-pat', mine.token, 'a-person');
      await annotate(stack, { [ROTATE_AT]: 'supplied;overlap=0' });
      await rotated(stack, 'AdoptionRequired');
      // The first of the tokens that it may be, and not what the Secret's annotation still says.
      expect(daysUntil((await stack.get()).status.adminPatExpiresAt)).toBe(5);

      await annotate(stack, { [ADOPT]: 'true' });
      await rotated(stack, 'OldCredentialUnknown');
      expect(await saidOf(stack)).toContain(mine.tokenId);
      expect(await working(stack, [mine.token])).toEqual([true]);
      await mine.remove();
      await rotated(stack, 'Rotated');
    });

    test('PATs that Zitadel refuses are replaced through the key', async () => {
      for (const name of ['iam-admin-pat', 'login-client']) await write(stack, name, 'refused', 'a-person');
      await cluster.reconcile(AUTH_STACK, stack.ref, 'Waiting');
      expect(await renew(stack, '--url', (await stack.zitadel()).url)).toMatchObject({ code: 0, stderr: '' });
      await stack.ready();
      await rotate(stack, ';only=loginPat', ['loginPat']);
      expect(await working(stack, await valuesOf(stack))).toEqual([true, true, true]);
      expect((await stack.ready()).status.instanceId).toBe(id);
    });

    test('pat renew says when no worker answers', async () => {
      await worker.kill();
      const { code, stderr } = await renew(stack, '--timeout', '1s');
      await worker.restart();
      expect(stderr).toContain('No worker has answered');
      expect(code).not.toBe(0);
    });
  });
});
