import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import fc from 'fast-check';
import { exitCodeOf, linesOf } from '../../../cli/plan/report.ts';
import { ADOPT, type Kind } from '../../../src/api/kind.ts';
import * as kinds from '../../../src/api/provider/kinds.ts';
import { manifest } from '../../../src/api/resource.ts';
import { SHARE } from '../../../src/clients/servers.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { Plans, sample } from '../../support/plans.ts';
import { mailServer } from '../../support/mail-server.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow, testSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import {
  cluster,
  fromSecret,
  ownZitadel,
  providerConfigRef,
  put,
  removeAfterwards,
  tenant,
  useProviderWorker,
  worker,
} from './support.ts';

const { CLUSTER_PROVIDER_CONFIG, EXTERNAL_NAME, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG, TRUSTED_DOMAIN } =
  kinds;
const PASSWORD = 'canary-in-a-plan';

useProviderWorker();
const plans = new Plans(sandbox, worker);
afterAll(() => plans.close());

let home: Awaited<ReturnType<typeof tenant>>;
const at = (name: string) => ({ name, namespace: home.namespace });
beforeAll(async () => {
  home = await tenant();
  await cluster.putSecret(at('mail'), { password: PASSWORD });
  await cluster.ready(INSTANCE, await put(INSTANCE, at('main'), { providerConfigRef }));
});

const admin = () => zitadelClient(AdminServiceDefinition, ownZitadel());
const smtp = { host: '', tls: false, senderAddress: 'a@example.com', senderName: 'Ops' };
beforeAll(async () => void (smtp.host = (await mailServer()).host));
const passwordSecretRef = { name: 'mail', key: 'password' };

describeSlow('the printed plan is what runs, and the next one is empty', () => {
  async function expectEachAsPrinted(kind: Kind, metadata: any, specs: object[]) {
    removeAfterwards(kind, metadata);
    const changes = [];
    for (const spec of specs) changes.push(...(await plans.expectRunAsPrinted(kind, metadata, { spec })));
    return changes.flatMap(({ step }) => step ?? []);
  }

  test.each([PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG])('for a $kind', async (kind) => {
    const [name, secrets] = [unique('config'), [at(unique('a')), at(unique('b'))]];
    for (const secret of secrets) await cluster.putSecret(secret, (await cluster.secret(home.config))!);
    const user = { providerConfigRef: { kind: kind.kind, name }, managementPolicies: [], forProvider: {} };
    await put(TRUSTED_DOMAIN, at(name), user);
    const specs = sample(fc.constantFrom(...secrets).map(fromSecret), 2);
    expect(await expectEachAsPrinted(kind, kind.namespaced ? at(name) : { name }, specs)).toContain(
      'holdSecret',
    );
  });

  test('for an Instance', async () => {
    const spec = fc.record({ writeConnectionSecretToRef: fc.record({ name: fc.constantFrom('a', 'b') }) });
    const specs = sample(spec, 2).map((fields) => ({ ...fields, providerConfigRef }));
    expect(await expectEachAsPrinted(INSTANCE, at('sampled'), specs)).toEqual([]);
  });

  test('for a TrustedDomain', async () => {
    const domain = fc.constantFrom('a.example.com', 'A.example.com', 'b.example.com');
    const instance = fc.constantFrom({}, { instanceIdRef: { name: 'main' } }, { instanceIdSelector: {} });
    const specs = sample(fc.tuple(domain, instance), 3).map(([domain, fields]) => ({
      providerConfigRef,
      forProvider: { domain, ...fields },
    }));
    expect(await expectEachAsPrinted(TRUSTED_DOMAIN, at('sampled'), specs)).toContain('addTrustedDomain');
  });

  test('for a Config', async () => {
    const fields = fc.record(
      {
        senderName: fc.constantFrom('Ops', 'Zoë & Co'),
        replyToAddress: fc.constant('help@example.com'),
        description: fc.constantFrom('Main', ' Spare '),
        passwordSecretRef: fc.constant(passwordSecretRef),
        setActive: fc.boolean(),
      },
      { requiredKeys: [] },
    );
    const specs = sample(fields, 3).map((some) => ({ providerConfigRef, forProvider: { ...smtp, ...some } }));
    expect(await expectEachAsPrinted(SMTP_CONFIG, at('sampled'), specs)).toContain('switchSmtpProvider');
    await cluster.remove(SMTP_CONFIG, at('sampled'));
  });
});

describeSlow('authloom plan', () => {
  async function printed(...manifests: any[]) {
    const report = await plans.of(...manifests);
    const text = linesOf(report).join('\n');
    expect(leaked(text, [PASSWORD])).toEqual([]);
    return { code: exitCodeOf(report), text };
  }

  test('shows what an adoption would change, the steps of a switch, and what a policy holds back', async () => {
    const { id } = await admin().addSMTPConfig({ ...smtp, senderName: 'By hand' });
    await eventually(() => admin().getSMTPConfigById({ id }));
    const config = (annotations: object, more = {}) =>
      manifest(
        SMTP_CONFIG,
        { ...at('taken'), annotations: { [EXTERNAL_NAME]: id, ...annotations } },
        {
          spec: { providerConfigRef, forProvider: { ...smtp, passwordSecretRef, setActive: true }, ...more },
        },
      );
    const values = '(senderName "By hand" → "Ops", password)';
    const adoption = `~ adopt in Zitadel: SMTP provider for ${smtp.host} ${values}`;

    expect(await printed(config({}))).toEqual({
      code: 1,
      text: expect.stringContaining(`held back: ~ adopt in Zitadel: SMTP provider ${id} ${values}`),
    });
    expect(await printed(config({ [ADOPT]: 'true' }))).toEqual({
      code: 2,
      text: expect.stringContaining(
        [
          adoption,
          `+ create in Zitadel: SMTP provider for ${smtp.host}`,
          `~ update in Zitadel: SMTP provider for ${smtp.host} (active false → true)`,
          `- delete in Zitadel: SMTP provider ${id}`,
        ].join('\n      '),
      ),
    });
    const { text } = await printed(
      config({ [ADOPT]: 'true' }, { managementPolicies: ['Observe', 'Create'] }),
    );
    expect(text).toContain(`held back: ${adoption}`);
  });

  test('exits 1 for a reference that nothing will satisfy, and not for one that the files do', async () => {
    const later = { kind: 'ProviderConfig', name: 'later' };
    const config = manifest(PROVIDER_CONFIG, at('later'), { spec: fromSecret(home.config) });
    const labels = { made: 'later' };
    const instance = manifest(INSTANCE, { ...at('later'), labels }, { spec: { providerConfigRef } });
    for (const reference of [
      { instanceIdRef: { name: 'later' } },
      { instanceIdSelector: { matchLabels: labels } },
    ]) {
      const spec = { providerConfigRef: later, forProvider: { domain: 'later.example.com', ...reference } };
      const domain = manifest(TRUSTED_DOMAIN, at('later'), { spec });
      expect(await printed(domain, instance)).toEqual({
        code: 1,
        text: expect.stringMatching(/error: ProviderConfig/),
      });
      expect(await printed(domain, config)).toEqual({
        code: 1,
        text: expect.stringMatching(/error: .*Instance/),
      });
      expect(await printed(domain, config, instance)).toMatchObject({ code: 2 });
    }
  });
});

describeSlow('a Zitadel that never answers', () => {
  async function holdsUpNoOther(count: number) {
    const { namespace, proxy } = await tenant();
    const names = Array.from({ length: count }, (_, index) => ({ namespace, name: `silent-${index}` }));
    const states = (state: string, which = names) =>
      eventually(async () => {
        const all = await sandbox.kube.list<any>(INSTANCE, { namespace });
        const { length } = all.filter(({ metadata }) =>
          metadata.annotations?.['authloom.io/observed']?.includes(`"state":"${state}"`),
        );
        expect(length).toBeGreaterThanOrEqual(which.length);
      });
    const create = (some: typeof names) =>
      Promise.all(some.map((name) => put(INSTANCE, name, { providerConfigRef })));
    const [early, late] = [names.slice(0, 6), names.slice(6)];
    await create(early);
    await states('Ready', early);

    let comeBack!: () => void;
    const back = new Promise<void>((resolve) => (comeBack = resolve));
    proxy.calls.length = 0;
    proxy.fate = () => back.then(() => 'pass');
    await create(late);
    await states('Waiting', late.slice(SHARE));

    const domain = `${namespace}.example.com`;
    const instances = zitadelClient(InstanceServiceDefinition, ownZitadel());
    const trusted = async () =>
      (await instances.listTrustedDomains({})).trustedDomain.map((one) => one.domain);
    const other = await put(TRUSTED_DOMAIN, at(namespace), { providerConfigRef, forProvider: { domain } });
    await cluster.ready(TRUSTED_DOMAIN, other);
    await instances.removeTrustedDomain({ trustedDomain: domain });
    await eventually(async () => expect(await trusted()).not.toContain(domain));
    await worker.sweep();
    await eventually(async () => expect(await trusted()).toContain(domain));
    await cluster.reaches(INSTANCE, early[0]!, 'Waiting', 'ZitadelUnavailable');
    expect(proxy.calls.filter((method) => method !== 'Healthz').length).toBeLessThanOrEqual(SHARE);

    comeBack();
    await states('Ready');
  }

  test("holds up neither another's objects nor the sweep, and its 40 are Ready once it is back", () =>
    holdsUpNoOther(40));
  testSlow('nor with 250 objects', () => holdsUpNoOther(250));
});
