import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { found, notFound, requireLengths } from '../errors.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { userInOrg, userWithId } from './users.ts';

function entriesOf(call: Call, id: string): { key: string; value: Buffer }[] {
  permit(call, 'user.read');
  const { orgId, metadata = {} } = userWithId(call, id) ?? {};
  const entries = orgId === call.orgId ? Object.entries(metadata) : [];
  return entries.map(([key, value]) => ({ key, value: Buffer.from(value, 'base64') }));
}

export const userMetadataMethods: Method[] = implement(ManagementServiceDefinition, {
  setUserMetadata({ id, key, value }, call) {
    requireLengths({ Key: key });
    requireLengths({ Value: value.toString() }, { max: 500_000 });
    const user = userInOrg(call, id, 'COMMAND-uXHNj');
    user.metadata = { ...user.metadata, [key]: value.toString('base64') };
    return {};
  },

  getUserMetadata({ id, key }, call) {
    const entry = entriesOf(call, id).find((one) => one.key === key);
    return { metadata: found(entry, notFound('QUERY-Rgh32', 'Metadata not found')) };
  },

  listUserMetadata: ({ id, query }, call) => search(entriesOf(call, id), query),

  removeUserMetadata({ id, key }, call) {
    const { metadata = {} } = userInOrg(call, id, 'COMMAND-uXHNj');
    if (!(key in metadata)) throw notFound('META-ncnw3', 'Metadata not found');
    Reflect.deleteProperty(metadata, key);
    return {};
  },
});
