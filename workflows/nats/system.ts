import type { SystemReads } from '../../activities/nats/system.ts';
import { NATS_CLUSTER, SYSTEM } from '../../src/api/nats/kinds.ts';
import type { ClusterStatus } from '../../src/api/nats/system-schema.ts';
import { wait } from '../../src/api/problem.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { someOf } from '../../src/plan/nats/present.ts';
import { holdSecrets } from '../core/old-held-secrets.ts';
import type { Pass } from '../core/pass.ts';
import { reads } from '../core/steps.ts';
import { reconcileAsNauth } from './shared.ts';

const { observeNatsSystemUse, checkNatsSystem } = reads<SystemReads>();

async function apply(pass: Pass<ClusterStatus>): Promise<void> {
  const { kind } = pass.served.kind;
  const { secrets, cleanupPending, urlSource } = await observeNatsSystemUse(
    'See which Secrets it needs',
    kind,
    pass.ref,
  );
  pass.setStatus({ urlSource });
  await holdSecrets(pass, secrets, { cleanupPending });
  const { issuer, ...status } = await checkNatsSystem(
    'Check that the server answers and trusts the operator key',
    kind,
    pass.ref,
  );
  pass.setStatus(status);
  pass.ready.message = `The server answers, and trusts the operator key ${issuer}.`;
}

async function remove(pass: Pass<ClusterStatus>): Promise<void> {
  const { kind } = pass.served.kind;
  const { secrets, accounts, migrations, urlSource } = await observeNatsSystemUse(
    'See who still uses it',
    kind,
    pass.ref,
  );
  pass.setStatus({ urlSource });
  await holdSecrets(pass, accounts > 0 || migrations.length > 0 ? secrets : [], { cleanupPending: true });
  if (accounts > 0)
    throw wait(
      'InUse',
      `delete blocked, found ${accounts} account bindings. Delete or migrate those Accounts.`,
    );
  if (migrations.length > 0)
    throw wait('InUse', `Still needed by ${someOf(migrations)}. Let that finish, or delete it.`);
}

const procedures = { apply, remove, orphan: (pass: Pass) => holdSecrets(pass, []) };

export async function reconcileNatsCluster(name: Name): Promise<State> {
  return reconcileAsNauth(name, NATS_CLUSTER, procedures);
}

export async function reconcileSystem(name: Name): Promise<State> {
  return reconcileAsNauth(name, SYSTEM, procedures);
}
