// The console's buttons that turn a thing off and on again.
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { found, notFound } from '../errors.ts';
import { ACTIVE, INACTIVE, LOCKED, ORGS, TOKENS, USERS, type Row } from '../model.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import type { Table } from '../store.ts';
import { APPS, PROJECT_GRANTS, PROJECTS, USER_GRANTS } from '../tenant-model.ts';

function set(call: Call, from: Table<Row>, id: string, state: number): object {
  permit(call, 'org.write');
  const row = found(
    call.store.rows(from).find((one) => one.id === id),
    notFound('', 'Not found'),
  );
  Object.assign(row, { state, sequence: (row.sequence ?? 0) + 1 });
  // A user's tokens stay listed, and do not come back with it.
  if (state !== ACTIVE)
    for (const token of call.store.rows(TOKENS)) if (token.userId === id) token.state = INACTIVE;
  return {};
}

export const stateMethods: Method[] = implement(ManagementServiceDefinition, {
  deactivateOrg: (_, call) => set(call, ORGS, call.orgId, INACTIVE),
  reactivateOrg: (_, call) => set(call, ORGS, call.orgId, ACTIVE),
  deactivateProject: ({ id }, call) => set(call, PROJECTS, id, INACTIVE),
  reactivateProject: ({ id }, call) => set(call, PROJECTS, id, ACTIVE),
  deactivateApp: ({ appId }, call) => set(call, APPS, appId, INACTIVE),
  reactivateApp: ({ appId }, call) => set(call, APPS, appId, ACTIVE),
  deactivateProjectGrant: ({ grantId }, call) => set(call, PROJECT_GRANTS, grantId, INACTIVE),
  reactivateProjectGrant: ({ grantId }, call) => set(call, PROJECT_GRANTS, grantId, ACTIVE),
  deactivateUserGrant: ({ grantId }, call) => set(call, USER_GRANTS, grantId, INACTIVE),
  reactivateUserGrant: ({ grantId }, call) => set(call, USER_GRANTS, grantId, ACTIVE),
  deactivateUser: ({ id }, call) => set(call, USERS, id, INACTIVE),
  reactivateUser: ({ id }, call) => set(call, USERS, id, ACTIVE),
  lockUser: ({ id }, call) => set(call, USERS, id, LOCKED),
  unlockUser: ({ id }, call) => set(call, USERS, id, ACTIVE),
});
