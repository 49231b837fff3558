import { gunzipSync, gzipSync } from 'node:zlib';
import { expect } from '@jest/globals';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { SENDER } from '../../../sandbox/mail/sender.ts';
import { AUTH_STACK, LEASE, PSQL_CLUSTER, PUSH_SECRET } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, DEPLOYMENT, NAMESPACE, ROLE, SECRET, SERVICE } from '../../../src/api/builtin.ts';
import { RECONCILE_AT } from '../../../src/api/kind.ts';
import { INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG } from '../../../src/api/provider/kinds.ts';
import { ROTATE_AT } from '../../../src/api/rotation.ts';
import { taskQueueOf } from '../../../src/api/run.ts';
import { eventually } from '../../support/eventually.ts';
import { SERVES_STACKS, newSecret } from '../../support/stacks.ts';
import { freshDsn, installedZitadel, whoIs, zitadelClient } from '../../support/zitadel.ts';
import type { Run, Scenario } from '../support/run.ts';
import { zitadelAt } from '../support/zitadel.ts';

const KINDS = [AUTH_STACK, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG];
const RELEASE = 'identity-zitadel';
const DOMAIN = 'auth.example.com';

const installNamespace = ({ tag }: Run) => `${tag}-install`;
const inInstall = (run: Run, name: string) => ({ name, namespace: installNamespace(run) });

/** Applies a stack that is observed through its pushed PAT, and gives the proof that it works. */
function stackOf(run: Run, fields: object) {
  const namespace = installNamespace(run);
  const spec = {
    clusterName: run.tag,
    namespace,
    domain: DOMAIN,
    instanceDiscovery: { enabled: true, providerConfigRef: { name: 'admin', kind: 'ProviderConfig' } },
    providerConfig: { create: true, url: `http://${RELEASE}.${namespace}.svc:8080` },
    ...fields,
  };
  let first: unknown[] | undefined;

  async function prove({ rotated = false } = {}) {
    const { status } = await run.ready(AUTH_STACK, 'identity');
    const access = await installedZitadel({ release: RELEASE, namespace, domain: DOMAIN });
    const { awsSecretsManagerPath: path, accessTokenProperty: property } = status.providerConfig ?? {};
    const token = path ? (await run.site.store.read(path))![property] : access.token;
    const zitadel = zitadelAt({ ...access, token });
    expect(await zitadel.instanceId()).toBe(status.instanceId);
    const identity = [status.instanceId, rotated ? first?.[1] : access.token];
    expect(identity).toEqual((first ??= identity));
    expect(await run.site.kube.list(LEASE, { namespace })).toEqual([]);
    const { info } = JSON.parse(await run.site.helm(['status', RELEASE, '-n', namespace, '-o', 'json']));
    expect(info.status).toBe('deployed');
    return zitadel;
  }
  async function create() {
    await run.cluster.kube.patch(NAMESPACE, { name: run.tag }, { metadata: { labels: SERVES_STACKS } });
    return run.apply(AUTH_STACK, 'identity', spec);
  }
  return { create, prove };
}

async function installWithInputs(run: Run, fields: object = {}) {
  await run.cluster.apply(NAMESPACE, { name: installNamespace(run) });
  await run.cluster.putSecret(inInstall(run, 'masterkey'), { masterkey: newSecret() });
  await run.cluster.putSecret(inInstall(run, 'database'), { dsn: freshDsn() });
  const stack = stackOf(run, {
    firstInstance: { masterkey: { secretRef: { name: 'masterkey' } } },
    database: { external: { dsnSecretRef: { name: 'database' } } },
    externalSecrets: { pushCredentials: { enabled: true } },
    ...fields,
  });
  await run.chapter('install', stack.create, async () => {
    // A first install only goes forward: an uninstall would delete the only PAT.
    expect([...run.effects.keys()].filter((effect) => effect.endsWith('/uninstallRelease'))).toEqual([]);
    return (await (await stack.prove()).smtpProviders()).length;
  });
  return stack;
}

async function uninstall(run: Run) {
  await run.chapter(
    'delete',
    () => run.delete(AUTH_STACK, 'identity'),
    async () => {
      expect(await run.objects([...KINDS, DEPLOYMENT, PUSH_SECRET])).toEqual([]);
      expect(await run.cluster.secret(inInstall(run, 'iam-admin-pat'))).toBeDefined();
    },
  );
}

/** Makes the first revision look as if a second one's Helm had died long ago. */
async function abandonUpgrade(run: Run) {
  const recordOf = (revision: number) => inInstall(run, `sh.helm.release.v1.${RELEASE}.v${revision}`);
  const { type, metadata, data } = await run.cluster.get(SECRET, recordOf(1));
  const record = JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')).toString());
  const info = { ...record.info, status: 'pending-upgrade', last_deployed: '2020-01-01T00:00:00Z' };
  const release = btoa(gzipSync(JSON.stringify({ ...record, version: 2, info })).toString('base64'));
  const labels = { ...metadata.labels, version: '2', status: info.status };
  await run.cluster.apply(SECRET, { ...recordOf(2), labels }, { type, data: { release } });
}

/** Each user ends with one credential of each type: the new one, which its Secret has. */
async function rotate(run: Run, stack: ReturnType<typeof stackOf>) {
  const ids = async () => {
    const { bootstrapCredentials: all } = (await run.ready(AUTH_STACK, 'identity')).status;
    return [all.adminPat.id, all.adminKey.id, all.loginPat.id] as string[];
  };
  const old = await ids();
  async function ask() {
    await run.cluster.annotate(AUTH_STACK, run.at('identity'), { [ROTATE_AT]: 'once;overlap=0' });
    await run.cluster.condition(AUTH_STACK, run.at('identity'), 'Rotated', { reason: 'Rotated' });
  }
  await run.chapter('rotate the credentials', ask, async () => {
    await stack.prove({ rotated: true });
    const access = await installedZitadel({
      release: RELEASE,
      namespace: installNamespace(run),
      domain: DOMAIN,
    });
    const { pat } = (await run.cluster.secret(inInstall(run, 'login-client')))!;
    expect(await whoIs({ ...access, token: pat })).toBeDefined();
    const users = zitadelClient(UserServiceDefinition, access);
    const listed = [
      ...(await users.listPersonalAccessTokens({})).result,
      ...(await users.listKeys({})).result,
    ];
    const now = await ids();
    expect(listed.map(({ id }) => id).sort()).toEqual(now.toSorted());
    expect(now.filter((id) => old.includes(id))).toEqual([]);
  });
}

export const install: Scenario = {
  name: 'install',
  kinds: KINDS,
  racing: ['refreshPatReaders', 'releaseZitadelUsers'],
  async play(run) {
    await installWithInputs(run);
  },
};

export const authstack: Scenario = {
  name: 'authstack',
  kinds: KINDS,
  racing: ['refreshPatReaders', 'releaseZitadelUsers', 'releaseSecret', 'holdSecret'],
  async play(run) {
    const smtpSenderRef = { name: SENDER.name, namespace: SENDER.namespace };
    const smtp = { enabled: true, smtpSenderRef, fromAddress: `no-reply@${SENDER.domain}`, tls: false };
    const stack = await installWithInputs(run, { smtp });
    const settings = async () =>
      JSON.stringify((await run.cluster.get(CONFIG_MAP, inInstall(run, `${RELEASE}-config-yaml`))).data);
    const logging = (Level: string) => ({ zitadel: { configmapConfig: { Log: { Level } } } });

    /** The first upgrade fails in its hook and is rolled back. Then its cause is corrected. */
    async function upgrade() {
      const before = await settings();
      await run.cluster.putSecret(inInstall(run, 'absent'), { dsn: 'postgresql://z:z@absent.sandbox.svc/z' });
      await run.edit(AUTH_STACK, 'identity', {
        chartValues: { initJob: { backoffLimit: 0 }, ...logging('debug') },
        database: { external: { dsnSecretRef: { name: 'absent' } } },
      });
      await run.cluster.reaches(AUTH_STACK, run.at('identity'), 'Stalled', 'UpgradeFailed');
      expect(await settings()).toBe(before);
      run.undosChecked++;
      run.strikeAgain();
      await run.edit(AUTH_STACK, 'identity', {
        chartValues: { initJob: null, ...logging('warn') },
        database: { external: { dsnSecretRef: { name: 'database' } } },
      });
    }
    await run.chapter('roll back, then upgrade', upgrade, async () => {
      expect(await settings()).toContain('Level: warn');
      expect(await (await stack.prove()).mailSender(run.site)).toBe(DOMAIN);
    });

    const sweep = () =>
      run.worker.temporal.workflow.execute('sweep', {
        workflowId: `${run.worker.cluster}/sweep-${run.tag}`,
        taskQueue: taskQueueOf(run.worker.cluster),
      });
    async function drift() {
      const zitadel = await stack.prove();
      for (const { id } of await zitadel.smtpProviders()) await zitadel.admin.removeSMTPConfig({ id });
      await eventually(async () => expect(await zitadel.smtpProviders()).toEqual([]));
      await eventually(sweep);
    }
    await run.chapter('sweep', drift, async () =>
      expect(await (await stack.prove()).smtpProviders()).toMatchObject([{ active: true }]),
    );

    async function damage() {
      const pat = inInstall(run, 'iam-admin-pat');
      await run.cluster.remove(SERVICE, inInstall(run, RELEASE));
      await run.cluster.putSecret(pat, { pat: newSecret() });
      await run.cluster.annotate(AUTH_STACK, run.at('identity'), { [RECONCILE_AT]: 'damaged' });
    }
    await run.chapter('put back the Service and the PAT', damage, async () => void (await stack.prove()));
    await rotate(run, stack);
    await uninstall(run);
  },
};

export const generated: Scenario = {
  name: 'generated',
  kinds: KINDS,
  racing: ['refreshPatReaders', 'releaseZitadelUsers'],
  async play(run) {
    const secretPath = `${run.tag}/zitadel`;
    const stack = stackOf(run, {
      database: { embedded: { storage: {}, sslMode: 'disable' } },
      externalSecrets: { enabled: true, generate: true, secretPath, pushCredentials: { enabled: true } },
      firstInstance: { masterkey: { secretRef: { name: 'masterkey' } } },
      deleteData: true,
    });
    await run.chapter('install', stack.create, async () => {
      await stack.prove();
      const { masterkey } = (await run.site.store.read(secretPath))!;
      expect(await run.cluster.secret(inInstall(run, 'masterkey'))).toEqual({ masterkey });
    });

    const discovery = inInstall(run, 'identity-instance-discovery');
    async function leaveTraces() {
      const { instanceId } = (await run.ready(AUTH_STACK, 'identity')).status;
      const labels = { 'hops.ops.com.ai/managed': 'true', 'hops.ops.com.ai/authstack': 'identity' };
      await run.cluster.apply(ROLE, { ...discovery, labels });
      await run.cluster.apply(CONFIG_MAP, { ...discovery, labels }, { data: { instanceId } });
      await abandonUpgrade(run);
      await run.cluster.annotate(AUTH_STACK, run.at('identity'), { [RECONCILE_AT]: 'traces' });
    }
    await run.chapter('clear up after others', leaveTraces, async () => {
      for (const type of [ROLE, CONFIG_MAP]) expect(await run.cluster.get(type, discovery)).toBeUndefined();
      await stack.prove();
    });

    await run.chapter(
      'stop pushing, and rename the ProviderConfig',
      () =>
        run.edit(AUTH_STACK, 'identity', {
          externalSecrets: { pushCredentials: { enabled: false } },
          instanceDiscovery: { providerConfigRef: { name: 'renamed' } },
        }),
      async () => {
        expect(await run.cluster.get(PROVIDER_CONFIG, run.at('admin'))).toBeUndefined();
        await stack.prove();
        const { credentials } = await run.secret(`${RELEASE}-admin-credentials`);
        const { pat } = (await run.cluster.secret(inInstall(run, 'iam-admin-pat')))!;
        expect(JSON.parse(credentials).access_token).toBe(pat!.trim());
      },
    );
    await run.chapter(
      'delete with the data',
      () => run.delete(AUTH_STACK, 'identity'),
      async () => {
        expect(await run.objects([...KINDS, PSQL_CLUSTER])).toEqual([]);
        expect(await run.cluster.get(NAMESPACE, { name: installNamespace(run) })).toBeUndefined();
      },
    );
  },
};
