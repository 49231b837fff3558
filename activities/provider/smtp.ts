import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { Status } from 'nice-grpc';
import { z } from 'zod';
import { digest } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import { retry, wait } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, SMTP_CONFIG, allows } from '../../src/api/provider/kinds.ts';
import type { SmtpConfig, SmtpParameters } from '../../src/api/provider/schema.ts';
import { superseded } from '../../src/api/run.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal, secretFingerprint } from '../../src/clients/secrecy.ts';
import { checkLogin, type LoginResult } from '../../src/clients/smtp/login.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import { shows } from '../../src/clients/zitadel/trailing.ts';
import { parseJson } from '../../src/clients/json.ts';
import type { Service } from '../../src/clients/zitadel/zitadel.ts';
import {
  ACTIVE,
  DISPLACED,
  changedFields,
  checkSmtpParameters,
  hasSteps,
  isAsWanted,
  planSmtp,
  planSmtpCleanup,
  type SmtpCleanup,
  type SmtpObservation,
  type SmtpProvider,
  type SmtpSettings,
} from '../../src/plan/provider/smtp.ts';
import { driftOfEach, load, type Change, type DriftCheck, type Preview } from '../core/module.ts';
import type { Connector } from './connection.ts';

const DESCRIPTION_LIMIT = 150;
// The mail server may take a while to learn a new password, and would not like being hammered.
const REFUSED_POLL_MS = 30_000;

type Admin = Service<typeof AdminServiceDefinition>;

export type SmtpReads = {
  observeSmtpConfig(ref: Ref): Promise<SmtpObservation>;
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

const activation = ({ id }: SmtpProvider): Change => ({
  action: 'update',
  system: 'Zitadel',
  target: `SMTP provider ${id}`,
  fields: ['active'],
});
const removal = ({ id }: SmtpProvider): Change => ({
  action: 'delete',
  system: 'Zitadel',
  target: `SMTP provider ${id}`,
});

/** Zitadel's list leaves this field out. Undefined if the provider has gone since it was listed. */
async function replyToOf(admin: Admin, id: string): Promise<string | undefined> {
  try {
    return (await admin.getSMTPConfigById({ id })).smtpConfig?.replyToAddress ?? '';
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

/** Some stores, Vault among them, give a whole entry only as JSON. */
export function passwordIn(value: string): string {
  const { data: entry } = z.object({ password: z.string() }).safeParse(parseJson(value));
  return conceal((entry?.password ?? value).replace(/\r?\n$/, ''));
}

export function smtpActivities(
  kube: Kube,
  connector: Connector,
  cluster: string,
): { reads: SmtpReads; effects: SmtpEffects; drift: DriftCheck; preview: Preview } {
  // By name, not UID, so that an object that is applied again finds the provider it left behind.
  const ownerMark = ({ metadata }: SmtpConfig): string =>
    `[authloom ${digest([cluster, metadata.namespace, metadata.name])}`;
  const adminOf = async (config: SmtpConfig): Promise<Admin> =>
    (await connector.connect(config)).service(AdminServiceDefinition);
  const read = (ref: Ref): Promise<SmtpConfig> => load(kube, SMTP_CONFIG, ref);

  /** Undo steps and removals by ID stay right when the spec has changed since. */
  async function readAnyGeneration(ref: Ref): Promise<SmtpConfig> {
    const config = await kube.get<SmtpConfig>(SMTP_CONFIG, ref);
    if (config?.metadata.uid !== ref.uid) throw superseded();
    return config;
  }

  async function desired(config: SmtpConfig): Promise<{ wanted: SmtpSettings; password: string }> {
    const parameters = parametersOf(config);
    const {
      host = '',
      user = '',
      senderAddress = '',
      senderName = '',
      replyToAddress = '',
      tls = false,
    } = parameters;
    const { passwordSecretRef: secret, description = '' } = parameters;
    const where = secret && { ...secret, namespace: config.metadata.namespace };
    const password = where ? passwordIn(await requireSecret(kube, where, 'the SMTP password')) : '';
    const mark = `${ownerMark(config)} ${await secretFingerprint(password, ownerMark(config))}]`;
    const described = `${[...description].slice(0, DESCRIPTION_LIMIT).join('')} ${mark}`.trim();
    const wanted = { host, user, senderAddress, senderName, replyToAddress, tls, description: described };
    return { wanted, password };
  }

  /** The password never passes through history, so it is read again and must still be the planned one. */
  async function passwordFor(config: SmtpConfig, planned: SmtpSettings): Promise<string> {
    const { wanted, password } = await desired(config);
    if (!isAsWanted(planned, wanted)) throw superseded();
    return password;
  }

  async function providersOf(config: SmtpConfig): Promise<SmtpProvider[]> {
    const admin = await adminOf(config);
    const providers = [];
    for (const listed of (await admin.listSMTPConfigs({})).result) {
      const { id, state, host, user, senderAddress, senderName, tls, description } = listed;
      const ours =
        description.includes(ownerMark(config)) || id === config.metadata.annotations?.[EXTERNAL_NAME];
      const replyToAddress = ours ? await replyToOf(admin, id) : '';
      if (replyToAddress === undefined) continue;
      providers.push({
        id,
        host,
        user,
        senderAddress,
        senderName,
        replyToAddress,
        tls,
        description,
        ours,
        active: state === ACTIVE,
      });
    }
    return providers;
  }

  async function observe(config: SmtpConfig): Promise<SmtpObservation> {
    const policies = config.spec.managementPolicies;
    if (allows(policies, 'Create') || allows(policies, 'Update')) checkSmtpParameters(parametersOf(config));
    const { wanted } = await desired(config);
    return {
      wanted,
      setActive: parametersOf(config).setActive ?? false,
      providers: await providersOf(config),
      policies,
      displaced: config.metadata.annotations?.[DISPLACED],
    };
  }

  async function observeCleanup(config: SmtpConfig): Promise<SmtpCleanup> {
    const { [DISPLACED]: displaced, [EXTERNAL_NAME]: bound } = config.metadata.annotations ?? {};
    // The first is written before any provider is added.
    const touched = displaced !== undefined || Boolean(bound);
    if (!touched || !allows(config.spec.managementPolicies, 'Delete')) return { providers: [] };
    if (await connector.serverRemoved(config)) return { providers: [], serverRemoved: true };
    return { providers: await providersOf(config), displaced };
  }

  async function changesFor(config: SmtpConfig): Promise<Change[]> {
    if (config.metadata.deletionTimestamp) {
      const { reactivate, remove } = planSmtpCleanup(await observeCleanup(config));
      return [...(reactivate ? [activation(reactivate)] : []), ...remove.map(removal)];
    }
    const seen = await observe(config);
    const { keep, activate, obsolete } = planSmtp(seen);
    if (keep) return [...(activate ? [activation(keep)] : []), ...obsolete.map(removal)];
    const fields = obsolete[0] && changedFields(obsolete[0], seen.wanted);
    const target = `SMTP provider for ${seen.wanted.host}`;
    return [{ action: 'create', system: 'Zitadel', target, fields }, ...obsolete.map(removal)];
  }

  return {
    reads: {
      observeSmtpConfig: async (ref) => observe(await read(ref)),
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
        const earlier = (await providersOf(config)).find((provider) => isAsWanted(provider, wanted));
        return earlier?.id ?? (await (await adminOf(config)).addSMTPConfig({ ...wanted, password })).id;
      },

      async activateSmtpProvider(ref, id) {
        const admin = await adminOf(await readAnyGeneration(ref));
        // Zitadel activates an ID that it does not have, and so turns the real provider off.
        if (!(await shows(async () => (await replyToOf(admin, id)) !== undefined)))
          throw retry('SmtpProviderNotShown', `Zitadel does not show the SMTP provider ${id}.`);
        await admin.activateSMTPConfig({ id }).catch((error: unknown) => {
          // It is active already; confirmSmtpProvider tells any other failed precondition apart.
          if (!hasCode(error, Status.FAILED_PRECONDITION)) throw error;
        });
      },

      async confirmSmtpProvider(ref, id, { active }) {
        const providers = await providersOf(await readAnyGeneration(ref));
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
          await shows(async () => (await providersOf(config)).some((one) => isAsWanted(one, expected)));
        return providersOf(config);
      },

      async removeSmtpProvider(ref, id) {
        const admin = await adminOf(await readAnyGeneration(ref));
        await admin.removeSMTPConfig({ id }).catch((error: unknown) => {
          if (!isGone(error)) throw error;
        });
      },
    },

    drift: driftOfEach<SmtpConfig>(SMTP_CONFIG, async (config) => hasSteps(planSmtp(await observe(config)))),
    preview: { kind: SMTP_CONFIG, changes: (config) => changesFor(config as SmtpConfig) },
  };
}
