import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { PAUSED, DELETION_POLICY } from '../../../src/api/kind.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  EXTERNAL_NAME,
  INSTANCE,
  PROVIDER_CONFIG,
  TRUSTED_DOMAIN,
} from '../../../src/api/provider/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { sweepScheduleOf } from '../../../src/clients/temporal/setup.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { sandboxZitadel, zitadelClient } from '../../support/zitadel.ts';
import {
  attemptAt,
  cluster,
  credentialsFor,
  emptyNamespace,
  fromSecret,
  instanceIdOf,
  ownZitadel,
  planOf,
  providerConfigRef,
  put,
  servers,
  tenant,
  useProviderWorker,
  worker,
} from './support.ts';

useProviderWorker();

const api = (access = ownZitadel()) => zitadelClient(InstanceServiceDefinition, access);
const trusted = async (access?) =>
  (await api(access).listTrustedDomains({})).trustedDomain.map(({ domain }) => domain);
const becomesTrusted = (domain: string, access?) =>
  eventually(async () => expect(await trusted(access)).toContain(domain));
const becomesUntrusted = (domain: string, access?) =>
  eventually(async () => expect(await trusted(access)).not.toContain(domain));
const writes = ({ calls }) => calls.filter((method) => /^(Add|Remove)/.test(method));
const newDomain = () => `${unique('app')}.example.com`;

/** Applies a TrustedDomain, by default for a new domain. */
async function trust(namespace: string, parameters: object = {}, { metadata = {}, ...spec }: any = {}) {
  const forProvider = { domain: newDomain(), ...parameters };
  const object = { namespace, name: unique('domain'), ...metadata };
  const name = await put(TRUSTED_DOMAIN, object, { providerConfigRef, forProvider, ...spec });
  return { ...name, domain: forProvider.domain };
}

async function established(...args: Parameters<typeof trust>) {
  const made = await trust(...args);
  await Promise.all([cluster.ready(TRUSTED_DOMAIN, made), becomesTrusted(made.domain)]);
  return made;
}

const observer = (namespace: string, metadata = {}, spec = {}) =>
  put(INSTANCE, { namespace, name: 'instance', ...metadata }, { providerConfigRef, ...spec });
const edit = (name, forProvider: object) =>
  sandbox.kube.patch(TRUSTED_DOMAIN, name, { spec: { forProvider } });

describe('naming the instance', () => {
  test.concurrent('by ID: the domain is trusted, and untrusted on deletion', async () => {
    const { namespace } = await tenant();
    const instanceId = await instanceIdOf(ownZitadel());
    const made = await established(namespace, { instanceId });
    const object = await cluster.ready(TRUSTED_DOMAIN, made);
    const id = `${instanceId}/${made.domain}`;
    expect(object.status.atProvider).toEqual({ id, instanceId, domain: made.domain });
    expect(object.metadata.annotations[EXTERNAL_NAME]).toBe(id);
    expect(conditionOf(object, 'Ready')).toMatchObject({ status: 'True', reason: 'Available' });
    expect(conditionOf(object, 'Synced')).toMatchObject({ status: 'True', reason: 'ReconcileSuccess' });

    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(made.domain);
  });

  test.concurrent('by reference across namespaces: it waits for an observation that counts', async () => {
    const { namespace: platform, config, proxy } = await tenant();
    const shared = { kind: 'ClusterProviderConfig', name: unique('admin') };
    await put(CLUSTER_PROVIDER_CONFIG, { name: shared.name }, fromSecret(config));
    const instanceIdRef = { name: 'instance', namespace: platform };
    const made = await trust(await emptyNamespace(), { instanceIdRef }, { providerConfigRef: shared });
    const waiting = await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'InstanceNotObserved');
    expect(conditionOf(waiting, 'Ready')).toMatchObject({ status: 'False', reason: 'Creating' });

    await observer(platform, {}, { managementPolicies: [] });
    await cluster.condition(TRUSTED_DOMAIN, made, 'Synced', { message: expect.stringContaining('Paused') });
    expect(proxy.calls).toEqual([]);

    await observer(platform);
    await becomesTrusted(made.domain);
    const { spec } = await cluster.ready(TRUSTED_DOMAIN, made);
    expect(spec.forProvider.instanceId).toBe(await instanceIdOf(ownZitadel()));
  });

  test.concurrent('by selector: the ID and the chosen reference are written back', async () => {
    const [{ namespace: platform }, { namespace }] = await Promise.all([tenant(), tenant()]);
    await observer(platform, { name: 'a-other', labels: { tier: 'test' } });
    const made = await trust(namespace, {
      instanceIdSelector: { matchLabels: { tier: 'live' }, namespace: platform },
    });
    await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'InstanceNotObserved');

    await observer(platform, { name: 'b-live', labels: { tier: 'live' } });
    await becomesTrusted(made.domain);
    expect((await cluster.ready(TRUSTED_DOMAIN, made)).spec.forProvider).toMatchObject({
      instanceId: await instanceIdOf(ownZitadel()),
      instanceIdRef: { name: 'b-live', namespace: platform },
    });
  });

  test.concurrent('an existing ID wins over a reference, and an optional one need not resolve', async () => {
    const { namespace } = await tenant();
    const instanceId = await instanceIdOf(ownZitadel());
    await established(namespace, { instanceId, instanceIdRef: { name: 'absent' } });
    await established(namespace, { instanceIdRef: { name: 'absent', policy: { resolution: 'Optional' } } });
  });

  test.concurrent(
    'resolve Always replaces a stale ID, and a failed Instance takes nothing away',
    async () => {
      const { namespace, proxy } = await tenant();
      const instance = await observer(namespace);
      const instanceIdRef = { name: instance.name, policy: { resolve: 'Always' } };
      const made = await established(namespace, { instanceId: '1234', instanceIdRef });
      const before = await cluster.ready(TRUSTED_DOMAIN, made);
      expect(before.spec.forProvider.instanceId).toBe(await instanceIdOf(ownZitadel()));

      await cluster.remove(INSTANCE, instance);
      const { spec, status } = await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'InstanceNotObserved');
      expect([spec, status.atProvider]).toEqual([before.spec, before.status.atProvider]);

      await observer(namespace);
      expect((await cluster.ready(TRUSTED_DOMAIN, made)).metadata.uid).toBe(before.metadata.uid);
      expect(writes(proxy)).not.toContain('RemoveTrustedDomain');
    },
  );

  const systemApi = () => ({
    system_api: [
      {
        user: servers.env.ZITADEL_SYSTEM_USER,
        key: readFileSync(servers.env.ZITADEL_SYSTEM_KEY_FILE, 'utf8'),
      },
    ],
  });
  test.concurrent.each([
    ['a token', () => undefined],
    ['a system API user', systemApi],
  ])('a wrong ID is refused for %s, and the right one works', async (_, method) => {
    const { namespace, setCredentials } = await tenant();
    await setCredentials(credentialsFor(ownZitadel(), method()));
    const made = await trust(namespace, { instanceId: '1234' });
    await cluster.reaches(TRUSTED_DOMAIN, made, 'Retrying', 'InstanceIdMismatch');
    await edit(made, { instanceId: await instanceIdOf(ownZitadel()) });
    await becomesTrusted(made.domain);
    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(made.domain);
  });
});

describe('changes', () => {
  test.concurrent('a domain that Zitadel would refuse is refused at admission', async () => {
    const namespace = await emptyNamespace();
    await expect(trust(namespace, { domain: undefined })).rejects.toThrow('forProvider.domain is required');
    await expect(trust(namespace, { domain: 'https://example.com' })).rejects.toThrow(
      'spec.forProvider.domain',
    );
  });

  test.concurrent('a new domain is added before the old one goes, as the plan says', async () => {
    const { namespace, proxy } = await tenant();
    const made = await established(namespace);
    const domain = newDomain();
    const object = await cluster.ready(TRUSTED_DOMAIN, made);
    expect((await planOf(TRUSTED_DOMAIN, object)).steps).toEqual([]);
    const { steps } = await planOf(TRUSTED_DOMAIN, {
      ...object,
      spec: { ...object.spec, forProvider: { domain } },
    });
    expect(steps).toMatchObject([
      { verb: 'create', changes: [{ field: 'domain', from: made.domain, to: domain }] },
      { verb: 'delete', target: expect.stringContaining(made.domain) },
    ]);
    expect(writes(proxy).splice(1)).not.toContain('RemoveTrustedDomain');

    const earlier = writes(proxy).length;
    await edit(made, { domain });
    await Promise.all([becomesTrusted(domain), becomesUntrusted(made.domain)]);
    expect(writes(proxy)[earlier]).toBe('AddTrustedDomain');
  });

  test.concurrent('an attempt that was given up on neither adds nor removes later', async () => {
    const { namespace, proxy } = await tenant();
    const object = await cluster.ready(TRUSTED_DOMAIN, await established(namespace));
    object.spec.forProvider.domain = newDomain();
    const { steps = [] } = await planOf(TRUSTED_DOMAIN, object);
    expect(steps).toHaveLength(2);
    for (const step of steps) {
      const { result, giveUp } = attemptAt(step, object);
      giveUp();
      await expect(result).rejects.toThrow(/aborted|given up/);
    }
    expect(writes(proxy)).toEqual(['AddTrustedDomain']);
  });

  test.concurrent('a domain stays while any spec asks for it, and goes with the last', async () => {
    const { namespace, proxy } = await tenant();
    const old = await established(namespace);
    const paused = { metadata: { annotations: { [PAUSED]: 'true' } } };
    const renamed = await trust(namespace, { domain: old.domain }, paused);
    await cluster.remove(TRUSTED_DOMAIN, old);
    expect(writes(proxy)).not.toContain('RemoveTrustedDomain');

    await cluster.annotate(TRUSTED_DOMAIN, renamed, { [PAUSED]: null });
    await cluster.ready(TRUSTED_DOMAIN, renamed);
    const twin = await established(namespace, { domain: old.domain });
    const domain = newDomain();
    await Promise.all([renamed, twin].map((one) => edit(one, { domain })));
    await Promise.all([becomesTrusted(domain), becomesUntrusted(old.domain)]);
  });

  test.concurrent('a deletion that bad credentials hold up goes on when they are corrected', async () => {
    const { namespace, setCredentials } = await tenant();
    const made = await established(namespace);
    await setCredentials('{');
    await sandbox.kube.delete(TRUSTED_DOMAIN, made);
    const { metadata } = await cluster.reaches(TRUSTED_DOMAIN, made, 'Stalled', 'InvalidCredentials');
    expect(metadata.annotations['authloom.io/observed']).toContain(`Secret/${namespace}/`);
    await setCredentials();
    await cluster.gone(TRUSTED_DOMAIN, made);
    await becomesUntrusted(made.domain);
  });

  test.concurrent('capitals are served as a browser sends them, also after an earlier release', async () => {
    const { namespace } = await tenant();
    const domain = newDomain();
    const capitals = domain.toUpperCase();
    await api().addTrustedDomain({ trustedDomain: capitals });
    await becomesTrusted(capitals);
    const made = await trust(namespace, { domain: capitals });
    await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'DomainConflict');

    const atProvider = { id: `${await instanceIdOf(ownZitadel())}/${capitals}` };
    await sandbox.kube.patch(TRUSTED_DOMAIN, made, { status: { atProvider } }, 'status');
    await cluster.reconcile(TRUSTED_DOMAIN, made);
    await eventually(async () => {
      const headers = { 'x-zitadel-public-host': domain };
      const response = await fetch(`${ownZitadel().url}/.well-known/openid-configuration`, { headers });
      expect((await response.json()).issuer).toContain(domain);
    });
    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(domain);
  });

  test.concurrent('moved to another Zitadel, it says what it left behind', async () => {
    const { namespace, setCredentials } = await tenant();
    const made = await established(namespace);
    await setCredentials(credentialsFor(sandboxZitadel()));
    await becomesTrusted(made.domain, sandboxZitadel());
    await eventually(async () =>
      expect(await cluster.events(made)).toContainEqual(expect.objectContaining({ reason: 'LeftBehind' })),
    );
    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(made.domain, sandboxZitadel());
    expect(await trusted()).toContain(made.domain);
  });

  test.concurrent(
    'without credentials it creates nothing, and losing them later removes nothing',
    async () => {
      const { namespace, config, proxy, setCredentials } = await tenant();
      await setCredentials('');
      const made = await trust(namespace);
      await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'SecretMissing');
      expect(proxy.calls).toEqual([]);
      await setCredentials();
      const before = await cluster.ready(TRUSTED_DOMAIN, made);

      await cluster.remove(SECRET, config);
      const waiting = await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'SecretMissing');
      expect(waiting.status.atProvider).toEqual(before.status.atProvider);
      await setCredentials();
      await cluster.ready(TRUSTED_DOMAIN, made);
      expect(await trusted()).toContain(made.domain);
      expect(writes(proxy)).not.toContain('RemoveTrustedDomain');
    },
  );

  test.concurrent("Crossplane's object is adopted as it is, without a write", async () => {
    const { namespace, proxy } = await tenant();
    const [domain, instanceId] = [newDomain(), await instanceIdOf(ownZitadel())];
    await api().addTrustedDomain({ trustedDomain: domain });
    await becomesTrusted(domain);
    const id = `${instanceId}/${domain}`;
    const metadata = { annotations: { [EXTERNAL_NAME]: id }, finalizers: [TRUSTED_DOMAIN.finalizer] };
    const paused = { ...metadata, annotations: { ...metadata.annotations, [PAUSED]: 'true' } };
    const made = await trust(namespace, { domain, instanceId }, { metadata: paused });
    await sandbox.kube.patch(TRUSTED_DOMAIN, made, { status: { atProvider: { id } } }, 'status');
    await cluster.annotate(TRUSTED_DOMAIN, made, { [PAUSED]: null });
    const adopted = await cluster.ready(TRUSTED_DOMAIN, made);
    expect(adopted).toMatchObject({
      metadata: { ...metadata, generation: 1 },
      status: { atProvider: { id } },
    });
    expect(writes(proxy)).toEqual([]);
    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(domain);
  });

  test.concurrent('with Observe alone it neither adds nor removes', async () => {
    const { namespace, proxy } = await tenant();
    const made = await trust(namespace, {}, { managementPolicies: ['Observe'] });
    await cluster.reaches(TRUSTED_DOMAIN, made, 'Waiting', 'NotInZitadel');
    await api().addTrustedDomain({ trustedDomain: made.domain });
    await becomesTrusted(made.domain);
    await cluster.reconcile(TRUSTED_DOMAIN, made);
    await cluster.remove(TRUSTED_DOMAIN, made);
    expect(writes(proxy)).toEqual([]);
  });
});

describe('deletion', () => {
  test.concurrent('a domain whose reply was lost is still removed', async () => {
    const { namespace, proxy } = await tenant();
    proxy.fate = (method) => {
      if (method === 'AddTrustedDomain') return 'lose';
      return method === 'ListTrustedDomains' && writes(proxy).length > 0 ? 'refuse' : 'pass';
    };
    const made = await trust(namespace);
    await becomesTrusted(made.domain);
    await cluster.remove(TRUSTED_DOMAIN, made);
    await becomesUntrusted(made.domain);
  });

  test.concurrent('a domain that several objects stand for stays until all are gone', async () => {
    const [{ namespace, proxy }, other] = await Promise.all([tenant(), tenant()]);
    const neighbour = await established(namespace);
    const first = await established(namespace, { domain: neighbour.domain });
    await cluster.remove(TRUSTED_DOMAIN, neighbour);
    const second = await established(other.namespace, { domain: first.domain });
    other.proxy.fate = () => 'refuse';
    await sandbox.kube.delete(TRUSTED_DOMAIN, first);
    await cluster.reaches(TRUSTED_DOMAIN, first, 'Retrying', 'DomainShared');
    other.proxy.fate = () => 'pass';
    await cluster.gone(TRUSTED_DOMAIN, first);
    expect(writes(proxy)).not.toContain('RemoveTrustedDomain');
    await cluster.remove(TRUSTED_DOMAIN, second);
    await becomesUntrusted(first.domain);
  });

  test.concurrent(
    'with Zitadel gone, the condition names the way out and the ProviderConfig waits',
    async () => {
      const { namespace, config, proxy } = await tenant();
      const made = await established(namespace);
      proxy.fate = () => 'refuse';
      await sandbox.kube.delete(PROVIDER_CONFIG, config);
      await sandbox.kube.delete(TRUSTED_DOMAIN, made);
      const message = expect.stringContaining(`${DELETION_POLICY}=orphan`);
      await cluster.condition(TRUSTED_DOMAIN, made, 'Ready', { reason: 'Deleting', message });
      await cluster.condition(PROVIDER_CONFIG, config, 'Ready', {
        reason: 'InUse',
        message: expect.stringContaining(made.name),
      });

      await cluster.annotate(TRUSTED_DOMAIN, made, { [DELETION_POLICY]: 'orphan' });
      await cluster.gone(PROVIDER_CONFIG, config);
      expect(await trusted()).toContain(made.domain);
      expect((await cluster.get(SECRET, config)).metadata.finalizers).toBeUndefined();
    },
  );

  const held = (secret) =>
    eventually(async () => expect((await cluster.get(SECRET, secret)).metadata.finalizers).toHaveLength(1));

  test.concurrent('the example, deleted as a whole with its Secret first, cleans up', async () => {
    const secret = { namespace: 'shop', name: 'zitadel-credentials' };
    await sandbox.kubectl(['apply', '-R', '-f', 'examples/provider']);
    await cluster.putSecret(secret, { credentials: credentialsFor(ownZitadel()) });
    await Promise.all([becomesTrusted('login.shop.example.com'), held(secret)]);

    // The pause stands for a kubectl that is quicker than the few seconds for which the Secret is kept.
    const config = { namespace: 'shop', name: 'zitadel' };
    await cluster.annotate(PROVIDER_CONFIG, config, { [PAUSED]: 'true' });
    await cluster.reaches(PROVIDER_CONFIG, config, 'Paused');
    await sandbox.kube.delete(SECRET, secret);
    await sandbox.kubectl(['delete', '-R', '-f', 'examples/provider', '--wait=false']);
    await cluster.annotate(PROVIDER_CONFIG, config, { [PAUSED]: null });
    await cluster.gone(SECRET, secret);
    await cluster.gone(PROVIDER_CONFIG, config);
    await becomesUntrusted('login.shop.example.com');
  });

  test.concurrent('deleting the namespace cleans up too', async () => {
    const { namespace, config } = await tenant();
    const made = await established(namespace, { instanceIdRef: { name: (await observer(namespace)).name } });
    await held(config);
    await sandbox.kube.delete(NAMESPACE, { name: namespace });
    await Promise.all([cluster.gone(SECRET, config), cluster.gone(PROVIDER_CONFIG, config)]);
    await becomesUntrusted(made.domain);
  });
});

describe('over time', () => {
  test('one list serves the sweep of all the domains of an instance, and converged ones cause no other call', async () => {
    const { namespace, config, proxy } = await tenant();
    await Promise.all([established(namespace), established(namespace), established(namespace)]);
    await cluster.ready(PROVIDER_CONFIG, config);
    await worker.idle(namespace);
    proxy.calls.length = 0;
    await worker.sweep();
    expect(proxy.calls).toEqual(['GetMyInstance', 'ListTrustedDomains']);

    proxy.calls.length = 0;
    await put(INSTANCE, { namespace, name: 'user' }, { providerConfigRef, managementPolicies: [] });
    await eventually(async () => expect((await cluster.get(PROVIDER_CONFIG, config)).status.users).toBe(4));
    await worker.idle(namespace);
    expect(proxy.calls).toEqual([]);
  });

  test('a restarted worker catches up, and its Schedule restores what is removed by hand', async () => {
    const { namespace } = await tenant();
    const [edited, deleted] = await Promise.all([established(namespace), established(namespace)]);
    await worker.kill();
    const domain = newDomain();
    await edit(edited, { domain });
    await sandbox.kube.delete(TRUSTED_DOMAIN, deleted);
    await worker.start(['--sweep-interval', '2s']);
    await Promise.all([
      becomesTrusted(domain),
      becomesUntrusted(edited.domain),
      becomesUntrusted(deleted.domain),
    ]);

    await worker.temporal.schedule.getHandle(sweepScheduleOf(worker.cluster)).delete();
    await worker.idle(namespace);
    const added = async () =>
      (await worker.effects(worker.idOf(TRUSTED_DOMAIN, edited))).filter(
        (name) => name === 'addTrustedDomain',
      ).length;
    const before = await added();
    await api().removeTrustedDomain({ trustedDomain: domain });
    await eventually(async () => expect(await added()).toBeGreaterThan(before));
    await becomesTrusted(domain);
    const { spec } = await eventually(() =>
      worker.temporal.schedule.getHandle(sweepScheduleOf(worker.cluster)).describe(),
    );
    expect(spec.intervals).toMatchObject([{ every: 2000 }]);
  });
});
