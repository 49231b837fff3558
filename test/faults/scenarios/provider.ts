import { expect } from '@jest/globals';
import { SENDER } from '../../../sandbox/mail/sender.ts';
import { RECONCILE_AT } from '../../../src/api/kind.ts';
import * as kinds from '../../../src/api/provider/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import type { Scenario } from '../support/run.ts';
import { accessTo, zitadelAt } from '../support/zitadel.ts';

const { INSTANCE, TRUSTED_DOMAIN, SMTP_CONFIG, PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG } = kinds;

export const provider: Scenario = {
  name: 'provider',
  kinds: [INSTANCE, TRUSTED_DOMAIN, SMTP_CONFIG, PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG],
  async play(run) {
    const { site, tag } = run;
    const access = accessTo(site);
    const zitadel = zitadelAt(access);
    const password = site.mail.logins()[SENDER.username]!;
    const smtp = { host: site.env.MAILPIT_SMTP, user: SENDER.username, senderAddress: 'a@ops.example.com' };

    for (const { id } of await zitadel.smtpProviders()) await zitadel.admin.removeSMTPConfig({ id });
    const { id } = await zitadel.admin.addSMTPConfig({ ...smtp, senderName: 'By hand', password });
    await zitadel.admin.activateSMTPConfig({ id });
    await eventually(async () => expect(await zitadel.smtpProviders()).toMatchObject([{ id, active: true }]));

    const prove = (senders: string[], domains: string[]) => async () => {
      const providers = await zitadel.smtpProviders();
      expect(providers.map(({ senderName }) => senderName).sort()).toEqual([...senders].sort());
      expect(providers.filter(({ active }) => active)).toMatchObject([{ senderName: senders[0] }]);
      expect((await zitadel.trustedDomains()).filter((domain) => domain.includes(tag))).toEqual(domains);
      expect(await zitadel.mailSender(site)).toBe(senders[0]);
    };

    /** Until the old provider is being removed, a failure must leave Zitadel as it was. */
    async function checkUndo() {
      const before = new Set(await zitadel.smtpProviders());
      run.checkUndo('switchSmtpProvider', async (failed) => {
        const providers = await zitadel.smtpProviders();
        if (failed === 'removeSmtpProvider') expect(providers.filter(({ active }) => active)).toHaveLength(1);
        else expect({ failed, providers: new Set(providers) }).toEqual({ failed, providers: before });
      });
    }

    async function create() {
      await checkUndo();
      const { hostname: domain, port } = new URL(access.url);
      const credentials = JSON.stringify({ domain, port, insecure: true, access_token: access.token });
      await run.cluster.putSecret(run.at('zitadel'), { credentials });
      await run.cluster.putSecret(run.at('mail'), { password });
      const config = {
        credentials: { source: 'Secret', secretRef: { ...run.at('zitadel'), key: 'credentials' } },
      };
      const providerConfigRef = { kind: 'ProviderConfig', name: 'zitadel' };
      await run.apply(PROVIDER_CONFIG, 'zitadel', config);
      await run.apply(CLUSTER_PROVIDER_CONFIG, 'zitadel', config);
      await run.apply(INSTANCE, 'instance', {
        providerConfigRef: { kind: 'ClusterProviderConfig', name: `${tag}-zitadel` },
      });
      await run.apply(TRUSTED_DOMAIN, 'login', {
        providerConfigRef,
        forProvider: { domain: `a.${tag}.example`, instanceIdRef: { name: 'instance' } },
      });
      const passwordSecretRef = { name: 'mail', key: 'password' };
      await run.apply(SMTP_CONFIG, 'mail', {
        providerConfigRef,
        forProvider: { ...smtp, senderName: 'First', passwordSecretRef, setActive: true },
      });
    }
    await run.chapter('create', create, prove(['First', 'By hand'], [`a.${tag}.example`]));

    async function edit() {
      await checkUndo();
      await run.edit(SMTP_CONFIG, 'mail', { forProvider: { senderName: 'Second' } });
      await run.edit(TRUSTED_DOMAIN, 'login', { forProvider: { domain: `b.${tag}.example` } });
    }
    await run.chapter('edit', edit, prove(['Second', 'By hand'], [`b.${tag}.example`]));

    function failOnce() {
      run.breakOnce('confirmSmtpProvider');
      return run.edit(SMTP_CONFIG, 'mail', { forProvider: { senderName: 'Third' } });
    }
    await run.chapter('undo a switch', failOnce, prove(['Third', 'By hand'], [`b.${tag}.example`]));

    async function doubt() {
      const failed = { type: kinds.VERIFIED, status: 'False', reason: 'TestNotPassed', message: '' };
      const conditions = [{ ...failed, lastTransitionTime: '2020-01-01T00:00:00Z' }];
      await site.kube.patch(SMTP_CONFIG, run.at('mail'), { status: { conditions } }, 'status');
      await run.cluster.annotate(SMTP_CONFIG, run.at('mail'), { [RECONCILE_AT]: 'doubt' });
    }
    await run.chapter('test again', doubt, prove(['Third', 'By hand'], [`b.${tag}.example`]));

    async function handOver() {
      const providerConfigRef = { kind: 'ProviderConfig', name: 'zitadel' };
      await run.apply(TRUSTED_DOMAIN, 'twin', {
        providerConfigRef,
        forProvider: { domain: `b.${tag}.example` },
      });
      await run.ready(TRUSTED_DOMAIN, 'twin');
      await run.delete(TRUSTED_DOMAIN, 'login');
      await run.cluster.gone(TRUSTED_DOMAIN, run.at('login'));
      // Its status takes the domain in at its next pass, which a fault may or may not bring.
      await run.cluster.annotate(TRUSTED_DOMAIN, run.at('twin'), { [RECONCILE_AT]: 'now' });
    }
    await run.chapter('hand a domain over', handOver, prove(['Third', 'By hand'], [`b.${tag}.example`]));

    async function remove() {
      for (const { type, metadata } of await run.objects()) await site.kube.delete(type, metadata);
    }
    await run.chapter('delete', remove, prove(['By hand'], []));
  },
};
