import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, JOB } from '../../../src/api/builtin.ts';
import { authloom } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import {
  HELD_SETUP,
  PUBLISHED_PASSWORD,
  TestStack,
  cluster,
  keywordDsn,
  newSecret,
} from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { whoIs, zitadelClient } from '../../support/zitadel.ts';

describeUpgrade('stacks of the released worker, in namespaces without the label,', () => {
  const worker = new TestWorker(sandbox, ['authstack', 'provider']);
  const chosen = `Chosen-1-${newSecret()}`;
  let [plain, generated, waiting, installing]: TestStack[] = [];
  let before: unknown;

  const identityOf = async (stack: TestStack) => [
    await stack.instanceId(),
    await stack.credentials(),
    await cluster.secret(stack.named(stack.spec.firstInstance.masterkey.secretRef.name)),
    await stack.revisions(),
  ];
  const identities = () => Promise.all([plain!, generated!].map(identityOf));

  async function expectOnePat(stack: TestStack) {
    const access = await stack.zitadel();
    const userId = await whoIs(access);
    const { result } = await zitadelClient(UserServiceDefinition, access).listPersonalAccessTokens({});
    expect(result.filter((token) => token.userId === userId)).toHaveLength(1);
  }

  beforeAll(async () => {
    [plain, generated, waiting, installing] = await Promise.all(
      [1, 2, 3, 4].map(() => TestStack.prepare(cluster, {})),
    );
    await worker.startReleased();
    await cluster.putSecret(plain!.named('database'), { dsn: keywordDsn() });
    await plain!.apply(plain!.discovery);
    // Its own env takes the stored password out of the values.
    await generated!.apply({
      firstInstance: { masterkey: { secretRef: { name: 'fetched' } } },
      externalSecrets: { enabled: true, generate: true, secretPath: `${generated!.home}/inputs` },
      chartValues: {
        env: [
          {
            name: 'ZITADEL_DATABASE_POSTGRES_DSN',
            valueFrom: { secretKeyRef: { name: 'database', key: 'dsn' } },
          },
        ],
      },
    });
    await waiting!.apply({ database: { external: { dsnSecretRef: { name: 'later' } } } });
    await cluster.apply(CONFIG_MAP, installing!.named('hold'));
    await installing!.apply({ chartValues: HELD_SETUP });
    await Promise.all([plain!, generated!].map(({ ref }) => cluster.reachesReleased(AUTH_STACK, ref)));
    await cluster.reachesReleased(AUTH_STACK, waiting!.ref, 'Waiting');

    expect(await plain!.signsIn(PUBLISHED_PASSWORD)).toBe(true);
    const users = zitadelClient(UserServiceDefinition, await generated!.zitadel());
    const { userId } = (await users.listUsers({})).result.find(({ human }) => human)!;
    await users.setPassword({ userId, newPassword: { password: chosen } });
    before = await identities();
    await eventually(async () =>
      expect(await cluster.get(JOB, installing!.named('identity-zitadel-setup'))).toBeDefined(),
    );
    expect(await installing!.revisions()).toEqual(['1:pending-install']);
    await worker.upgrade();
    await Promise.all([plain!.ready(), generated!.ready()]);
  });
  afterAll(async () => {
    await TestStack.removeAll();
    await worker.close();
  });

  test('keep their instance, credentials and masterkey, with no run of Helm', async () => {
    expect(await identities()).toEqual(before);
    expect((await plain!.get()).status.instanceId).toBe(await plain!.instanceId());
  });

  test('lose the published password, keep a chosen one, and are each tried once', async () => {
    const password = await eventually(async () => (await plain!.adminPassword())!.trim());
    await eventually(async () => expect(await plain!.signsIn(password)).toBe(true));
    expect([await plain!.signsIn(PUBLISHED_PASSWORD), await generated!.signsIn(chosen)]).toEqual([
      false,
      true,
    ]);
    for (const { ref, home } of [plain!, generated!]) {
      await cluster.reconcile(AUTH_STACK, ref);
      await worker.idle(home);
      const effects = await worker.effects(worker.idOf(AUTH_STACK, ref));
      expect(effects.filter((name) => name === 'replacePublishedPassword')).toHaveLength(1);
    }
    expect((await worker.sweep())['AuthStack.hops.ops.com.ai']).toMatchObject({ drifted: 0 });
    expect(leaked(await worker.everythingVisible([AUTH_STACK]), [password])).toEqual([]);
  });

  test('finish an install that was waiting', async () => {
    await cluster.putSecret(waiting!.named('later'), { dsn: keywordDsn() });
    await waiting!.ready();
    expect(await waiting!.signsIn(await waiting!.adminPassword())).toBe(true);
    await expectOnePat(waiting!);
    await waiting!.remove();
    expect(await waiting!.revisions()).toEqual([]);
  });

  test('finish an install that Helm was in the middle of, whose old run history still reads', async () => {
    const stack = installing!;
    await stack.says('Waiting', 'HookRunning');
    await cluster.kube.delete(CONFIG_MAP, stack.named('hold'));
    await stack.ready();
    await expectOnePat(stack);
    expect(await stack.signsIn(await stack.adminPassword())).toBe(true);
    expect(await stack.signsIn(PUBLISHED_PASSWORD)).toBe(false);

    const args = ['history', 'authstack/identity', '-n', stack.home, '--cluster-name', worker.cluster];
    const { code, stdout } = await authloom([...args, '--last', '10'], sandbox.env);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/terminated after[^]*Install chart [^]*completed after/),
    ]);
  });

  test('take a harmless edit without looking moved, and any other once they have the label that doctor prints', async () => {
    const stack = plain!;
    await stack.apply({ chartValues: { podAnnotations: { edited: 'yes' } } });
    await stack.ready();
    expect([await stack.revisions(), await stack.backups()]).toEqual([['1:superseded', '2:deployed'], []]);

    const command = `kubectl label --overwrite namespace ${stack.home} authloom.io/stacks=true`;
    const doctor = await authloom(['doctor', '--modules', 'authstack'], {
      ...sandbox.env,
      AUTHLOOM_CLUSTER_NAME: worker.cluster,
    });
    expect(doctor.stdout).toContain(command);

    const planted = generated!.named('planted');
    await stack.apply({
      chartValues: { extraManifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: planted }] },
    });
    expect(await stack.says('Stalled', 'NamespaceNotAllowed')).toContain(command);
    expect(await cluster.get(CONFIG_MAP, planted)).toBeUndefined();
    await sandbox.kubectl(command.split(' ').slice(1));
    await stack.ready();
    expect(await cluster.get(CONFIG_MAP, planted)).toBeDefined();
  });

  test('are left as they are when one that is refused is deleted', async () => {
    const stack = generated!;
    const id = await stack.instanceId();
    await stack.apply({
      deleteData: true,
      firstInstance: { iamAdmin: { patExpiration: '2030-01-01T00:00:00Z' } },
    });
    await stack.says('Stalled', 'NamespaceNotAllowed');
    await stack.remove();
    expect(await stack.instanceId()).toBe(id);
    await stack.helm('uninstall', stack.release, '--no-hooks');
  });
});
