import { z } from 'zod';
import type { Ref } from '../../src/api/kind.ts';
import { Problem, retry, wait } from '../../src/api/problem.ts';
import { SMTP_CONFIG, allows, doubtAbout } from '../../src/api/provider/kinds.ts';
import type { SmtpConfig, SmtpParameters } from '../../src/api/provider/schema.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal, secretFingerprint } from '../../src/clients/secrecy.ts';
import { checkLogin, tlsOfferOf, type LoginResult } from '../../src/clients/smtp/login.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { parseJson } from '../../src/clients/json.ts';
import { refusalOf } from '../../src/plan/consent.ts';
import { mayHaveProviders } from '../../src/plan/provider/ownership.ts';
import { chooseTls } from '../../src/plan/provider/smtp-tls.ts';
import {
  DISPLACED,
  changedFields,
  checkSmtpParameters,
  isAsWanted,
  ownerIn,
  planSmtp,
  planSmtpCleanup,
  type SmtpCleanup,
  type SmtpObservation,
  type SmtpProvider,
  type SmtpRefusal,
  type SmtpSettings,
} from '../../src/plan/provider/smtp.ts';
import { mayUse } from '../core/consent.ts';
import { driftOfEach, load, type Change, type DriftCheck, type Preview } from '../core/module.ts';
import type { Connector } from './connection.ts';
import { activateProvider, cleanupChanges, removeProvider, type SmtpProviders } from './smtp-providers.ts';

const DESCRIPTION_LIMIT = 150;
// The mail server may take a while to learn a new password, and would not like being hammered.
const REFUSED_POLL_MS = 30_000;

export type SmtpReads = {
  observeSmtpConfig(ref: Ref): Promise<SmtpObservation | SmtpRefusal>;
  observeSmtpConsent(ref: Ref): Promise<SmtpRefusal | null>;
  observeSmtpCleanup(ref: Ref): Promise<SmtpCleanup>;
};
export type SmtpEffects = {
  trySmtpLogin(ref: Ref, wanted: SmtpSettings): Promise<LoginResult>;
  addSmtpProvider(ref: Ref, wanted: SmtpSettings): Promise<string>;
  activateSmtpProvider(ref: Ref, id: string): Promise<void>;
  /** Fails until Zitadel's list shows the provider. By then it shows every earlier write too. */
  confirmSmtpProvider(ref: Ref, id: string, expected: { active: boolean }): Promise<SmtpProvider[]>;
  /** The list trails its writes, so it gets a moment to show a provider that may just have been added. */
  listSmtpProviders(ref: Ref, expected?: SmtpObservation['wanted']): Promise<SmtpProvider[]>;
  removeSmtpProvider(ref: Ref, id: string): Promise<void>;
};

const parametersOf = ({ spec }: SmtpConfig): SmtpParameters => ({
  ...spec.initProvider,
  ...spec.forProvider,
});

/** Some stores, Vault among them, give a whole entry only as JSON. */
export function passwordIn(value: string): string {
  const { data: entry } = z.object({ password: z.string() }).safeParse(parseJson(value));
  return conceal((entry?.password ?? value).replace(/\r?\n$/, ''));
}

export function smtpActivities(
  kube: Kube,
  connector: Connector,
  zitadel: SmtpProviders,
): { reads: SmtpReads; effects: SmtpEffects; drift: DriftCheck; preview: Preview } {
  const read = (ref: Ref): Promise<SmtpConfig> => load(kube, SMTP_CONFIG, ref);

  /** Undo steps and removals by ID stay right when the spec has changed since. */
  async function readAnyGeneration(ref: Ref): Promise<SmtpConfig> {
    const config = await kube.get<SmtpConfig>(SMTP_CONFIG, ref);
    if (config?.metadata.uid !== ref.uid) throw superseded();
    return config;
  }

  async function desired(
    config: SmtpConfig,
    tlsIfUnset: boolean,
  ): Promise<{ wanted: SmtpSettings; password: string }> {
    const parameters = parametersOf(config);
    const {
      host = '',
      user = '',
      senderAddress = '',
      senderName = '',
      replyToAddress = '',
      tls = tlsIfUnset,
    } = parameters;
    const { passwordSecretRef: secret, description = '' } = parameters;
    const where = secret && { ...secret, namespace: config.metadata.namespace };
    const password = where ? passwordIn(await requireSecret(kube, where, 'the SMTP password')) : '';
    const owner = `[authloom ${zitadel.ownerOf(config)}`;
    const mark = `${owner} ${await secretFingerprint(password, owner)}]`;
    const described = `${[...description].slice(0, DESCRIPTION_LIMIT).join('')} ${mark}`.trim();
    const wanted = { host, user, senderAddress, senderName, replyToAddress, tls, description: described };
    return { wanted, password };
  }

  /** The password never passes through history, so it is read again and must still be the planned one. */
  async function passwordFor(config: SmtpConfig, planned: SmtpSettings): Promise<string> {
    const { wanted, password } = await desired(config, planned.tls);
    if (!isAsWanted(planned, wanted)) throw superseded();
    return password;
  }

  /** Once our provider for a host has TLS, it keeps it unasked: no later look can talk it out of that. */
  async function tlsFor(
    { host }: SmtpSettings,
    password: string,
    providers: SmtpProvider[],
  ): Promise<boolean> {
    const inUse = providers.filter((provider) => provider.ours && provider.host === host);
    if (inUse.some(({ tls }) => tls)) return true;
    const offer = await tlsOfferOf(host);
    return chooseTls({ host, offer, hasPassword: password !== '', plaintextInUse: inUse.length > 0 });
  }

  async function activeFor(providers: SmtpProvider[]): Promise<string | undefined> {
    const active = providers.find(({ active, ours }) => active && !ours);
    const owner = ownerIn(active?.description ?? '');
    if (!owner) return undefined;
    const other = (await kube.list<SmtpConfig>(SMTP_CONFIG)).find((one) => zitadel.ownerOf(one) === owner);
    // One that is Ready with another provider has moved to another instance, and left this one behind.
    const moved = doubtAbout(other) === undefined && other?.status?.atProvider?.id !== active?.id;
    const insists = other && parametersOf(other).setActive && !other.metadata.deletionTimestamp && !moved;
    return insists ? describe(SMTP_CONFIG, other.metadata) : undefined;
  }

  /** A refusal needs nothing of the spec to be valid, and no management policy holds its clean-up back. */
  async function refusalFor(config: SmtpConfig): Promise<SmtpRefusal | null> {
    const use = await zitadel.useOf(config);
    return !use || mayUse(use) ? null : { refusal: refusalOf(use).facts, cleanup: await cleanupOf(config) };
  }

  async function observe(config: SmtpConfig): Promise<SmtpObservation | SmtpRefusal> {
    await connector.requireLiveConfig(config);
    const refused = await refusalFor(config);
    if (refused) return refused;
    const [parameters, policies] = [parametersOf(config), config.spec.managementPolicies];
    const writes = allows(policies, 'Create') || allows(policies, 'Update');
    if (writes) checkSmtpParameters(parameters);
    const { wanted, password } = await desired(config, true);
    const providers = await zitadel.of(config);
    if (writes && parameters.tls === undefined) wanted.tls = await tlsFor(wanted, password, providers);
    const setActive = parameters.setActive ?? false;
    return {
      wanted,
      setActive,
      providers,
      policies,
      displaced: config.metadata.annotations?.[DISPLACED],
      activeFor: setActive ? await activeFor(providers) : undefined,
    };
  }

  async function cleanupOf(config: SmtpConfig): Promise<SmtpCleanup> {
    if (!mayHaveProviders(config)) return { providers: [] };
    if (await connector.serverRemoved(config)) return { providers: [], serverRemoved: true };
    return { providers: await zitadel.of(config), displaced: config.metadata.annotations?.[DISPLACED] };
  }

  const observeCleanup = async (config: SmtpConfig): Promise<SmtpCleanup> =>
    allows(config.spec.managementPolicies, 'Delete') ? cleanupOf(config) : { providers: [] };

  async function changesFor(config: SmtpConfig): Promise<Change[]> {
    if (config.metadata.deletionTimestamp)
      return cleanupChanges(planSmtpCleanup(await observeCleanup(config)));
    const seen = await observe(config);
    if ('refusal' in seen) throw new Problem(seen.refusal);
    const { keep, activate, obsolete } = planSmtp(seen);
    const changes = cleanupChanges({ reactivate: activate ? keep : undefined, remove: obsolete });
    if (keep) return changes;
    const fields = obsolete[0] && changedFields(obsolete[0], seen.wanted);
    const target = `SMTP provider for ${seen.wanted.host}`;
    return [{ action: 'create', system: 'Zitadel', target, fields }, ...changes];
  }

  return {
    reads: {
      observeSmtpConfig: async (ref) => observe(await read(ref)),
      observeSmtpConsent: async (ref) => refusalFor(await read(ref)),
      observeSmtpCleanup: async (ref) => observeCleanup(await read(ref)),
    },

    effects: {
      async trySmtpLogin(ref, wanted) {
        const { host, user } = wanted;
        const result = await checkLogin({ ...wanted, password: await passwordFor(await read(ref), wanted) });
        if (result !== 'refused') return result;
        const message = `${host} refuses the password for ${user}, so the active provider stays. Correct the user or the password.`;
        throw wait('SmtpLoginRefused', message, REFUSED_POLL_MS);
      },

      async addSmtpProvider(ref, wanted) {
        const config = await read(ref);
        const password = await passwordFor(config, wanted);
        const earlier = (await zitadel.of(config)).find((provider) => isAsWanted(provider, wanted));
        return earlier?.id ?? (await (await zitadel.admin(config)).addSMTPConfig({ ...wanted, password })).id;
      },

      activateSmtpProvider: async (ref, id) =>
        activateProvider(await zitadel.admin(await readAnyGeneration(ref)), id),

      async confirmSmtpProvider(ref, id, { active }) {
        const providers = await zitadel.of(await readAnyGeneration(ref));
        if (providers.some((provider) => provider.id === id && (provider.active || !active)))
          return providers;
        throw retry(
          'SmtpProviderNotShown',
          `Zitadel does not show the SMTP provider as ${active ? 'active' : 'added'} yet.`,
        );
      },

      async listSmtpProviders(ref, expected) {
        const config = await readAnyGeneration(ref);
        if (expected)
          await shows(async () => (await zitadel.of(config)).some((one) => isAsWanted(one, expected)));
        return zitadel.of(config);
      },

      removeSmtpProvider: async (ref, id) =>
        removeProvider(await zitadel.admin(await readAnyGeneration(ref)), id),
    },

    drift: driftOfEach<SmtpConfig>(SMTP_CONFIG, async (config) => (await changesFor(config)).length > 0),
    preview: { kind: SMTP_CONFIG, changes: (config) => changesFor(config as SmtpConfig) },
  };
}
