import * as kinds from '../../src/api/nats/kinds.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { reconcile } from '../core/loop.ts';

export { migrateNatsAccounts, removeNatsSource, rollBackNatsAccounts } from './migration.ts';

export const reconcileNatsCluster = (name: Name): Promise<State> => reconcile(kinds.NATS_CLUSTER, name);
export const reconcileSystem = (name: Name): Promise<State> => reconcile(kinds.SYSTEM, name);
export const reconcileAccount = (name: Name): Promise<State> => reconcile(kinds.ACCOUNT, name);
export const reconcileAccountExport = (name: Name): Promise<State> => reconcile(kinds.ACCOUNT_EXPORT, name);
export const reconcileAccountImport = (name: Name): Promise<State> => reconcile(kinds.ACCOUNT_IMPORT, name);
export const reconcileAccountSigningKey = (name: Name): Promise<State> => reconcile(kinds.SIGNING_KEY, name);
export const reconcileUser = (name: Name): Promise<State> => reconcile(kinds.USER, name);
export const reconcileSystemMigration = (name: Name): Promise<State> => reconcile(kinds.MIGRATION, name);
