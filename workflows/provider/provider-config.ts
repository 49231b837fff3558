import type { MailUserEffects } from '../../activities/provider/mail-users.ts';
import type { ProviderConfigReads } from '../../activities/provider/provider-config.ts';
import { wait } from '../../src/api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import type { MailUser, ProviderConfigStatus } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { isRefused } from '../../src/plan/provider/ownership.ts';
import { holdSecrets } from '../core/old-held-secrets.ts';
import { reconcile, type Reconciler } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';

const { observeProviderConfigUsers, checkProviderConfigCredentials } = reads<ProviderConfigReads>();
const { endSmtpUses } = effects<MailUserEffects>();

const NAMES_SHOWN = 5;

/** Counts the users, and keeps the Secret for those that will need it to clean up. */
async function serveUsers(
  pass: Pass<ProviderConfigStatus>,
): Promise<{ users: string[]; mailUsers: MailUser[] }> {
  const {
    observers,
    dependants,
    secret,
    mailUsers = [],
  } = await observeProviderConfigUsers('See who uses it', pass.ref);
  pass.setStatus({
    users: observers + dependants.length,
    mailUsers: mailUsers.length > 0 ? mailUsers : null,
  });
  const cleanupPending = pass.subject.removing || dependants.some(({ deleting }) => deleting);
  await holdSecrets(pass, secret && dependants.length > 0 ? [secret] : [], { cleanupPending });
  return { users: dependants.map(({ name }) => name), mailUsers };
}

async function endRefusedMail(pass: Pass<ProviderConfigStatus>, mailUsers: MailUser[]): Promise<void> {
  const refused = mailUsers.filter(isRefused);
  if (refused.length === 0) return;
  await endSmtpUses('Remove the SMTP providers of namespaces that are not allowed', pass.ref, refused);
  pass.setStatus({ mailUsers: mailUsers.filter((user) => !isRefused(user)) });
}

const procedures: Omit<Reconciler<ProviderConfigStatus>, 'kind'> = {
  async apply(pass) {
    const { mailUsers } = await serveUsers(pass);
    const { url } = await checkProviderConfigCredentials(
      'Check that the credentials are well formed',
      pass.ref,
    );
    await endRefusedMail(pass, mailUsers);
    pass.ready.message = `Holds credentials for ${url}.`;
  },
  async remove(pass) {
    const { users, mailUsers } = await serveUsers(pass);
    if (users.length === 0) return;
    await endRefusedMail(pass, mailUsers);
    const more = users.length > NAMES_SHOWN ? ` and ${users.length - NAMES_SHOWN} more` : '';
    throw wait(
      'InUse',
      `Still needed by ${users.slice(0, NAMES_SHOWN).join(', ')}${more}. Delete them first.`,
    );
  },
  orphan: (pass) => holdSecrets(pass, []),
};

export async function reconcileProviderConfig(name: Name): Promise<State> {
  return reconcile(name, { kind: PROVIDER_CONFIG, ...procedures });
}

export async function reconcileClusterProviderConfig(name: Name): Promise<State> {
  return reconcile(name, { kind: CLUSTER_PROVIDER_CONFIG, ...procedures });
}
