import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { database } from '../../../sandbox/database/part.ts';
import { Mailbox } from '../../../sandbox/mail/mailbox.ts';
import { ADOPT, ALLOWED_NAMESPACES, DELETION_POLICY, PAUSED } from '../../../src/api/kind.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  EXTERNAL_NAME,
  INSTANCE,
  PROVIDER_CONFIG,
  SERVER_REMOVED,
  SMTP_CONFIG,
  TRUSTED_DOMAIN,
} from '../../../src/api/provider/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { authloom } from '../../support/cli.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { describeUpgrade } from '../../support/released.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { Team } from '../../support/teams.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import { mailpitWithTls, trustsSandbox, verificationMail, zitadelWithTls } from './mail.ts';
import {
  cluster,
  credentialsFor,
  fromSecret,
  instanceIdOf,
  ownZitadel,
  planOf,
  providerConfigRef,
  put,
  servers,
  useProviderServers,
  worker,
} from './support.ts';

useProviderServers(database, zitadelWithTls, mailpitWithTls);
worker.env = trustsSandbox;

const mailbox = new Mailbox(servers.dir);
const admin = () => zitadelClient(AdminServiceDefinition, ownZitadel());
const instance = () => zitadelClient(InstanceServiceDefinition, ownZitadel());
const trusted = async () =>
  (await instance().listTrustedDomains({})).trustedDomain.map(({ domain }) => domain);
const becomesTrusted = (domain: string) => eventually(async () => expect(await trusted()).toContain(domain));
const becomesUntrusted = (domain: string) =>
  eventually(async () => expect(await trusted()).not.toContain(domain));
const providers = async () => (await admin().listSMTPConfigs({})).result;
const senders = (...names: string[]) =>
  eventually(async () =>
    expect((await providers()).map(({ senderName }) => senderName).sort()).toEqual(names),
  );
const newDomain = () => `${unique('app')}.example.com`;

/** Zitadel's list trails its writes. Once it shows a later one, it shows all before it. */
async function trustedNow() {
  const marker = newDomain();
  await instance().addTrustedDomain({ trustedDomain: marker });
  await becomesTrusted(marker);
  return trusted();
}

/** What clients have sent to the mail server, as an eavesdropper sees it. */
let overheard = '';
const wire = createServer((client) => {
  const server = connect(Number(servers.env.MAILPIT_SMTP.split(':')[1]), '127.0.0.1');
  client.on('data', (chunk) => (overheard += chunk.toString('latin1')));
  for (const socket of [client, server])
    socket.on('error', () => [client, server].map((end) => end.destroy()));
  client.pipe(server).pipe(client);
});
const mailSettings = (senderName: string) => ({
  host: `127.0.0.1:${(wire.address() as AddressInfo).port}`,
  user: 'ops',
  senderAddress: 'no-reply@example.com',
  senderName,
});

const whoSendsTheMail = async () => (await verificationMail()).From.Name;

async function mailByHand() {
  const { id } = await admin().addSMTPConfig({
    ...mailSettings('By hand'),
    tls: true,
    password: mailbox.logins().ops,
  });
  await admin().activateSMTPConfig({ id });
  await eventually(async () => expect(await providers()).toMatchObject([{ id, state: 1 }]));
  return id;
}

let platform: Team, red: Team, blue: Team, green: Team;
beforeAll(async () => {
  await once(wire.listen(0, '127.0.0.1').unref(), 'listening');
  [platform, red, blue, green] = await Promise.all(['platform', 'red', 'blue', 'green'].map(Team.create));
  for (const team of [platform, red, blue, green])
    await team.putSecret(team.named('mail'), { password: mailbox.logins().ops });
});
afterAll(() => void wire.close());

/** A ClusterProviderConfig with the platform's admin token. A Secret of its own keeps it from waking the other tests' objects. */
async function shared() {
  const name = unique('admin');
  await platform.putSecret(platform.named(name), { credentials: credentialsFor(ownZitadel()) });
  await put(CLUSTER_PROVIDER_CONFIG, { name }, fromSecret(platform.named(name)));
  const allow = (list: string | null) =>
    cluster.annotate(CLUSTER_PROVIDER_CONFIG, { name }, { [ALLOWED_NAMESPACES]: list });
  return { ref: { kind: 'ClusterProviderConfig', name }, allow };
}

const configs: object[] = [];
async function mail(
  team: Team,
  senderName: string,
  providerConfigRef: object,
  { annotations = {}, ...more }: any = {},
) {
  const passwordSecretRef = { name: 'mail', key: 'password' };
  const forProvider = { ...mailSettings(senderName), passwordSecretRef, setActive: true, ...more };
  const name = await put(
    SMTP_CONFIG,
    { ...team.named(unique('mail')), annotations },
    { providerConfigRef, forProvider },
    team,
  );
  configs.push(name);
  return name;
}

async function trust(
  team: Team,
  providerConfigRef: object,
  { annotations = {}, domain = newDomain(), ...more }: any = {},
) {
  const spec = { providerConfigRef, forProvider: { domain, ...more } };
  return {
    ...(await put(TRUSTED_DOMAIN, { ...team.named(unique('domain')), annotations }, spec, team)),
    domain,
  };
}

async function refusal(kind, name, reason = 'NamespaceNotAllowed') {
  return conditionOf(await cluster.reaches(kind, name, 'Stalled', reason), 'Stalled')!.message!;
}

/** Runs the command with which a message ends, as its reader would. */
const follow = (message: string) => sandbox.kubectl(message.replace(/.*kubectl /, '').split(' '));

const warned = (name, reason: string, text: string) =>
  eventually(async () =>
    expect(await cluster.events(name)).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason, message: expect.stringContaining(text) }),
    ),
  );

// An instance has one active provider, so the tests take turns.
async function removeMail() {
  for (const name of configs.splice(0)) await cluster.remove(SMTP_CONFIG, name as any);
  await eventually(async () => {
    for (const { id } of await providers()) await admin().removeSMTPConfig({ id });
    expect(await providers()).toEqual([]);
  });
}

describeSlow('after an upgrade', () =>
  describeUpgrade('from the release', () => {
    afterEach(removeMail);

    test("a team's mail and domain go on, and doctor gives the annotation that keeps them", async () => {
      await worker.startReleased();
      const { ref, allow } = await shared();
      const [config, implied, domain] = [
        await mail(red, 'Red', ref, { tls: true }),
        await mail(platform, 'Spare', ref, { setActive: false }),
        await trust(red, ref),
      ];
      const paused = await mail(green, 'Green', ref, { tls: true, setActive: false });
      await cluster.reachesReleased(SMTP_CONFIG, paused);
      await green.annotate(SMTP_CONFIG, paused, { [PAUSED]: 'true' });
      const before = (await cluster.reachesReleased(SMTP_CONFIG, config)).status.atProvider;
      expect((await cluster.reachesReleased(SMTP_CONFIG, implied)).status.atProvider.tls).toBe(false);
      await cluster.reachesReleased(TRUSTED_DOMAIN, domain);

      async function advice() {
        const env = { ...sandbox.env, AUTHLOOM_CLUSTER_NAME: worker.cluster };
        const { findings } = (await authloom(['doctor', '--modules', 'provider', '-o', 'json'], env)).json();
        return findings
          .filter(({ check, message }) => check === 'Consent' && message.includes(ref.name))
          .map(({ message }) => message);
      }
      const toCommit = [
        expect.stringMatching(new RegExp(`${ALLOWED_NAMESPACES}=${green.home},.*${red.home}$`)),
      ];
      expect(await advice()).toEqual(toCommit);

      await worker.upgrade();
      expect((await cluster.ready(SMTP_CONFIG, config)).status.atProvider).toEqual(before);
      expect((await cluster.ready(SMTP_CONFIG, implied)).status.atProvider.tls).toBe(true);
      await red.kube.patch(SMTP_CONFIG, config, { spec: { forProvider: { senderName: 'Red later' } } });
      await senders('Green', 'Red later', 'Spare');
      await refusal(SMTP_CONFIG, await mail(blue, 'Blue', ref));

      const given = await advice();
      expect(given).toEqual(toCommit);
      await follow(given[0]);
      await eventually(async () => expect(await advice()).toEqual([]));
      await cluster.ready(SMTP_CONFIG, config);
      await cluster.ready(CLUSTER_PROVIDER_CONFIG, ref);
      await allow(null);
      await senders('Spare');
      await green.annotate(SMTP_CONFIG, paused, { [PAUSED]: null });

      await cluster.ready(TRUSTED_DOMAIN, domain);
      await red.remove(TRUSTED_DOMAIN, domain);
      await becomesUntrusted(domain.domain);
    });
  }),
);

describe('two teams and a platform', () => {
  beforeAll(() => worker.upgrade());

  describe('their mail', () => {
    afterEach(removeMail);

    test("a team gets the instance's mail only while the ClusterProviderConfig allows it, paused or not", async () => {
      await mailByHand();
      const { ref, allow } = await shared();
      const config = await mail(red, 'Red', ref);
      const message = await refusal(SMTP_CONFIG, config);
      expect(await whoSendsTheMail()).toBe('By hand');

      await follow(message);
      await cluster.ready(SMTP_CONFIG, config);
      expect(await whoSendsTheMail()).toBe('Red');

      await red.annotate(SMTP_CONFIG, config, { [PAUSED]: 'true' });
      await cluster.reaches(SMTP_CONFIG, config, 'Paused');
      await allow(blue.home);
      await senders('By hand');
      expect(await whoSendsTheMail()).toBe('By hand');
      await red.annotate(SMTP_CONFIG, config, { [PAUSED]: null });
      expect(await refusal(SMTP_CONFIG, config)).toContain(`=${[blue.home, red.home].join()}`);
    });

    test.each<[string, (config: any) => Promise<unknown>]>([
      [
        'orphaned its Config',
        async (config) => {
          await red.annotate(SMTP_CONFIG, config, { [DELETION_POLICY]: 'orphan' });
          await red.remove(SMTP_CONFIG, config);
        },
      ],
      [
        'taken the finalizer off its Config',
        async (config) => {
          await red.annotate(SMTP_CONFIG, config, { [PAUSED]: 'true' });
          await cluster.reaches(SMTP_CONFIG, config, 'Paused');
          await red.kube.patch(SMTP_CONFIG, config, { metadata: { finalizers: null } });
          await red.remove(SMTP_CONFIG, config);
        },
      ],
      [
        'pointed its Config elsewhere',
        async (config) => {
          await red.kube.patch(SMTP_CONFIG, config, { spec: { providerConfigRef } });
          await cluster.reaches(SMTP_CONFIG, config, 'Waiting', 'ProviderConfigMissing');
          await red.annotate(SMTP_CONFIG, config, { [DELETION_POLICY]: 'orphan' });
        },
      ],
    ])('a team that has %s loses the mail with its consent, and plan says so', async (_, evade) => {
      const byHand = await mailByHand();
      const { ref, allow } = await shared();
      await allow(red.home);
      const config = await mail(red, 'Red', ref);
      const { id } = (await cluster.ready(SMTP_CONFIG, config)).status.atProvider;
      const recorded = await eventually(async () => {
        const object = await cluster.ready(CLUSTER_PROVIDER_CONFIG, ref);
        expect(object.status.mailUsers).toMatchObject([{ ...config, displaced: byHand }]);
        return object;
      });
      await evade(config);
      expect(await whoSendsTheMail()).toBe('Red');

      recorded.metadata.annotations[ALLOWED_NAMESPACES] = blue.home;
      const { steps = [] } = await planOf(CLUSTER_PROVIDER_CONFIG, recorded);
      expect(steps.filter(({ system }) => system === 'Zitadel')).toMatchObject([
        { verb: 'update', target: `SMTP provider ${byHand}`, revokes: true },
        { verb: 'delete', target: `SMTP provider ${id}` },
      ]);
      await allow(null);
      await senders('By hand');
      expect(await whoSendsTheMail()).toBe('By hand');
    });

    test('a refused Config removes nothing, whatever its annotations claim', async () => {
      const id = await mailByHand();
      const annotations = { [EXTERNAL_NAME]: id, [ADOPT]: 'true', 'authloom.io/displaced-provider': '' };
      const config = await mail(red, 'Red', (await shared()).ref, { annotations });
      await refusal(SMTP_CONFIG, config);
      await red.remove(SMTP_CONFIG, config);
      expect(await whoSendsTheMail()).toBe('By hand');
    });

    test('a provider made by hand is replaced only once it is adopted', async () => {
      const id = await mailByHand();
      const config = await mail(platform, 'Platform', (await shared()).ref, {
        annotations: { [EXTERNAL_NAME]: id },
      });
      expect(await refusal(SMTP_CONFIG, config, 'AdoptionRequired')).toContain('senderName');
      expect(await whoSendsTheMail()).toBe('By hand');
      await platform.annotate(SMTP_CONFIG, config, { [ADOPT]: 'true' });
      await senders('Platform');
    });

    test('a second Config does not take the mail from the first, and gets it when that one goes', async () => {
      const { ref, allow } = await shared();
      await allow('*');
      const first = await mail(red, 'Red', ref);
      await cluster.ready(SMTP_CONFIG, first);
      const second = await mail(blue, 'Blue', ref);
      expect(await refusal(SMTP_CONFIG, second, 'Conflict')).toContain(first.name);
      expect(await whoSendsTheMail()).toBe('Red');
      await red.remove(SMTP_CONFIG, first);
      await cluster.ready(SMTP_CONFIG, second);
      expect(await whoSendsTheMail()).toBe('Blue');
    });

    test('the password goes to a server that offers TLS in plaintext only if the spec says so', async () => {
      overheard = '';
      const config = await mail(platform, 'Platform', (await shared()).ref);
      await cluster.ready(SMTP_CONFIG, config);
      expect(await whoSendsTheMail()).toBe('Platform');
      expect(overheard).not.toMatch(/^AUTH /m);

      await platform.kube.patch(SMTP_CONFIG, config, { spec: { forProvider: { tls: false } } });
      await eventually(() => expect(overheard).toMatch(/^AUTH /m));
    });
  });

  describe('their domains', () => {
    test.concurrent('a domain that was trusted before stays, unless it is adopted with consent', async () => {
      const { ref, allow } = await shared();
      const domain = newDomain();
      await instance().addTrustedDomain({ trustedDomain: domain });
      const id = `${await instanceIdOf(ownZitadel())}/${domain}`;
      const found = await trust(red, ref, { domain, annotations: { [EXTERNAL_NAME]: id } });
      expect(conditionOf(await cluster.ready(TRUSTED_DOMAIN, found), 'Owned')).toMatchObject({
        status: 'False',
      });
      await red.remove(TRUSTED_DOMAIN, found);
      await warned(found, 'LeftBehind', domain);

      const taking = await trust(red, ref, { domain, annotations: { [ADOPT]: 'true' } });
      await refusal(TRUSTED_DOMAIN, taking);
      await red.remove(TRUSTED_DOMAIN, taking);
      expect(await trustedNow()).toContain(domain);

      await allow(red.home);
      const adopted = await trust(red, ref, { domain, annotations: { [ADOPT]: 'true' } });
      await cluster.ready(TRUSTED_DOMAIN, adopted);
      await red.remove(TRUSTED_DOMAIN, adopted);
      await becomesUntrusted(domain);
    });

    test.concurrent(
      "another namespace's object keeps a domain only if it can reach the instance, and then it goes with that one",
      async () => {
        const { ref } = await shared();
        const [ours, both] = [await trust(platform, ref), await trust(platform, ref)];
        await Promise.all([ours, both].map((one) => cluster.ready(TRUSTED_DOMAIN, one)));
        const instanceId = await instanceIdOf(ownZitadel());
        const claim = await trust(red, providerConfigRef, { domain: ours.domain, instanceId });
        const use = await trust(blue, ref, { domain: both.domain });
        await cluster.reaches(TRUSTED_DOMAIN, claim, 'Waiting', 'ProviderConfigMissing');
        await cluster.ready(TRUSTED_DOMAIN, use);

        await Promise.all([ours, both].map((one) => platform.remove(TRUSTED_DOMAIN, one)));
        expect((await trustedNow()).filter((domain) => [ours.domain, both.domain].includes(domain))).toEqual([
          both.domain,
        ]);
        await blue.remove(TRUSTED_DOMAIN, use);
        await becomesUntrusted(both.domain);
      },
    );

    test.concurrent(
      'nor does a neighbour with another ProviderConfig get a domain that it cannot reach',
      async () => {
        const { ref } = await shared();
        const made = await trust(red, ref);
        const { instanceId } = (await cluster.ready(TRUSTED_DOMAIN, made)).status.atProvider;
        const claim = await trust(red, providerConfigRef, { domain: made.domain, instanceId });
        await cluster.reaches(TRUSTED_DOMAIN, claim, 'Waiting', 'ProviderConfigMissing');
        await red.remove(TRUSTED_DOMAIN, made);
        await becomesUntrusted(made.domain);
      },
    );

    test.concurrent(
      'a deleted ClusterProviderConfig serves only the clean-up of what was made through it',
      async () => {
        const { ref } = await shared();
        const made = await trust(red, ref);
        await cluster.ready(TRUSTED_DOMAIN, made);
        await cluster.kube.delete(CLUSTER_PROVIDER_CONFIG, ref);

        const late = await trust(blue, ref);
        const observer = await put(INSTANCE, blue.named('late'), { providerConfigRef: ref }, blue);
        await cluster.reaches(TRUSTED_DOMAIN, late, 'Waiting', 'ProviderConfigDeleting');
        await cluster.reaches(INSTANCE, observer, 'Waiting', 'ProviderConfigDeleting');
        await red.remove(TRUSTED_DOMAIN, made);
        await cluster.gone(CLUSTER_PROVIDER_CONFIG, ref);
        expect((await trustedNow()).filter((domain) => [made.domain, late.domain].includes(domain))).toEqual(
          [],
        );
      },
    );

    test.concurrent(
      'no team holds the ClusterProviderConfig of an uninstalled Zitadel, and their objects can still be deleted',
      async () => {
        const { ref } = await shared();
        const made = await trust(red, ref);
        await cluster.ready(TRUSTED_DOMAIN, made);
        await cluster.annotate(CLUSTER_PROVIDER_CONFIG, ref, { [SERVER_REMOVED]: 'true' });
        await cluster.remove(CLUSTER_PROVIDER_CONFIG, ref);
        await red.remove(TRUSTED_DOMAIN, made);
        await warned(made, 'LeftBehind', made.domain);
      },
    );

    test.concurrent(
      'a misspelt deletion policy deletes nothing, and authloom orphan holds where Flux undoes kubectl',
      async () => {
        await red.putSecret(red.named('own'), { credentials: credentialsFor(ownZitadel()) });
        await put(PROVIDER_CONFIG, red.named('own'), fromSecret(red.named('own')), red);
        const own = { kind: 'ProviderConfig', name: 'own' };
        const [slip, kept] = [
          await trust(red, own, { annotations: { [DELETION_POLICY]: 'keep' } }),
          await trust(red, own),
        ];
        await Promise.all([slip, kept].map((one) => cluster.ready(TRUSTED_DOMAIN, one)));
        const orphan = ({ name }) =>
          authloom(['orphan', `trusteddomain/${name}`, '-n', red.home], { KUBECONFIG: red.kubeconfig });

        await red.kube.delete(TRUSTED_DOMAIN, slip);
        await refusal(TRUSTED_DOMAIN, slip, 'InvalidAnnotation');
        expect(await orphan(slip)).toMatchObject({ code: 0 });
        await cluster.gone(TRUSTED_DOMAIN, slip);

        // Flux makes kubectl's fields its own, and then applies the manifest without them.
        const { name, namespace } = kept;
        const applied = (annotations: object) => ({
          apiVersion: `${TRUSTED_DOMAIN.group}/v1alpha1`,
          kind: 'TrustedDomain',
          metadata: { name, namespace, annotations },
        });
        await red.kube.apply(
          TRUSTED_DOMAIN,
          applied({ [DELETION_POLICY]: 'orphan' }) as any,
          'kustomize-controller',
        );
        expect(await orphan(kept)).toMatchObject({ code: 0 });
        await red.kube.apply(TRUSTED_DOMAIN, applied({}) as any, 'kustomize-controller');
        await red.remove(TRUSTED_DOMAIN, kept);
        expect(await trustedNow()).toEqual(expect.arrayContaining([slip.domain, kept.domain]));
      },
    );
  });
});
