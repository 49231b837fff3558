import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { change, failedPrecondition, found, notFound, requireLengths } from '../errors.ts';
import { newRow, newSecret, USERS } from '../model.ts';
import { permit } from '../permissions.ts';
import { implement, type Method } from '../rpc.ts';
import { requireFreeName, userInOrg, userWithId } from './users.ts';

export const machineMethods: Method[] = implement(ManagementServiceDefinition, {
  addMachineUser({ userId, userName, ...machine }, call) {
    permit(call, 'user.write');
    requireLengths({ Name: machine.name });
    if (userId && userWithId(call, userId)?.orgId === call.orgId)
      throw failedPrecondition('COMMAND-k2una', 'User already exists');
    requireFreeName(call, userName);
    const user = { ...newRow(userId), orgId: call.orgId, username: userName, machine };
    call.store.rows(USERS).push(user);
    return { userId: user.id };
  },

  updateMachine({ userId, ...settings }, call) {
    const { machine } = userInOrg(call, userId, 'COMMAND-5M0od');
    change(found(machine, notFound('COMMAND-5M0od', 'User could not be found')), settings, 'COMMAND-2n8vs');
    return {};
  },

  generateMachineSecret({ userId }, call) {
    const user = userInOrg(call, userId, 'QUERY-Dfbg2');
    return { clientId: user.username, clientSecret: newSecret(call.store, user) };
  },

  removeMachineSecret({ userId }, call) {
    const user = userInOrg(call, userId, 'COMMAND-x7s802');
    if (!user.secretDigest) throw failedPrecondition('COMMAND-coi82n', "Secret doesn't exist");
    delete user.secretDigest;
    return {};
  },
});
