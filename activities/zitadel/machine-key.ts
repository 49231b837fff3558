import { MACHINE_USER } from '../../src/api/zitadel/kinds.ts';
import type { MachineUser } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import { lifetimeDays } from '../../src/plan/zitadel/credential.ts';
import { layoutOf } from '../../src/plan/zitadel/secret.ts';
import { Credentials, fieldOf, type Listed } from './credentials.ts';
import type { Session } from './session.ts';

function keysOf({ users }: Session, userId?: string): Promise<(Listed & { userId: string })[]> {
  const filters = userId ? [{ userIdFilter: { id: userId } }] : [];
  return allPages(async (pagination) => (await users.listKeys({ pagination, filters })).result);
}

export const machineKeys = new Credentials<MachineUser>({
  kind: MACHINE_USER,
  name: 'MachineKey',
  noun: 'key',
  idField: 'keyId',
  days: ({ spec }) => lifetimeDays(spec.keyExpirationDays, 3650),
  layout: ({ spec: { keySecretRef: ref } }) =>
    layoutOf(
      ref,
      { id: 'key_id', secret: 'key.json' },
      { id: ref.keys?.clientId, secret: ref.keys?.clientSecret },
    ),
  parts: (secret) => ({ secret, id: fieldOf(secret, 'keyId') }),
  identify: async (_session, _user, { secret }) => fieldOf(secret, 'keyId'),

  get: (session, { userId, orgId }, keyId) =>
    session.lookUp<Listed & { userId?: string }>({
      parent: { orgId },
      one: async () => (await session.management.getMachineKeyByIDs({ userId, keyId }, { orgId })).key,
      list: ['machine keys', () => keysOf(session)],
      is: (key) => key.id === keyId && key.userId === userId,
    }),
  list: (session, { userId }) => keysOf(session, userId),

  async issue({ users }, { userId }, expirationDate) {
    const { keyId, keyContent } = await users.addKey({ userId, expirationDate });
    return { id: keyId, secret: keyContent.toString() };
  },
  revoke: ({ users }, { userId }, keyId) => users.removeKey({ userId, keyId }),
});
