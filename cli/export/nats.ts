import { exportAccounts } from '../../activities/nats/export.ts';
import { resolverFor } from '../../activities/nats/index.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, SIGNING_KEY } from '../../src/api/nats/kinds.ts';
import { natsSettings } from '../../src/api/nats/module.ts';
import { NatsPool } from '../../src/clients/nats/connection.ts';
import type { Exported } from '../../src/plan/export.ts';
import { parseSettings } from '../../worker/settings.ts';
import { systemRefOf } from '../cluster/targets.ts';
import type { Job } from './job.ts';

export async function exportNats({ kube, flags, options, resources, onProgress }: Job): Promise<Exported> {
  const from = flags.from === undefined ? undefined : systemRefOf('--from', flags.from, flags.fromKind);
  const pool = new NatsPool();
  const { resolver } = resolverFor(kube, pool, parseSettings(natsSettings, flags));
  const [accounts, signingKeys] = [await resources([ACCOUNT]), await resources([SIGNING_KEY])];
  return exportAccounts(resolver, {
    ...{ ...options, from, onProgress },
    accounts: accounts.map(({ object }) => object as Account),
    signingKeys: signingKeys.map(({ object }) => object),
  }).finally(() => pool.open.clear());
}
