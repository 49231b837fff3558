export { reconcileAccount } from './account.ts';
export { reconcileAccountExport, reconcileAccountImport } from './children.ts';
export { migrateNatsAccounts, reconcileSystemMigration, rollBackNatsAccounts } from './migration.ts';
export { reconcileAccountSigningKey } from './signing-key.ts';
export { reconcileNatsCluster, reconcileSystem } from './system.ts';
export { reconcileUser } from './user.ts';
