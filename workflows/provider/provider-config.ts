import type { ProviderConfigReads } from '../../activities/provider/provider-config.ts';
import { wait } from '../../src/api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import type { ProviderConfigStatus } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { holdSecrets } from '../core/held-secrets.ts';
import { reconcile, type Reconciler } from '../core/loop.ts';
import type { Pass } from '../core/pass.ts';
import { reads } from '../core/steps.ts';

const { observeProviderConfigUsers, checkProviderConfigCredentials } = reads<ProviderConfigReads>();

const NAMES_SHOWN = 5;

/** Counts the users, and keeps the Secret for those that will need it to clean up. Returns their names. */
async function serveUsers(pass: Pass<ProviderConfigStatus>): Promise<string[]> {
  const { observers, dependants, secret } = await observeProviderConfigUsers('See who uses it', pass.ref);
  pass.setStatus({ users: observers + dependants.length });
  const cleanupPending = pass.subject.removing || dependants.some(({ deleting }) => deleting);
  await holdSecrets(pass, secret && dependants.length > 0 ? [secret] : [], { cleanupPending });
  return dependants.map(({ name }) => name);
}

const procedures: Omit<Reconciler<ProviderConfigStatus>, 'kind'> = {
  async apply(pass) {
    await serveUsers(pass);
    const { url } = await checkProviderConfigCredentials(
      'Check that the credentials are well formed',
      pass.ref,
    );
    pass.ready.message = `Holds credentials for ${url}.`;
  },
  async remove(pass) {
    const users = await serveUsers(pass);
    if (users.length === 0) return;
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
