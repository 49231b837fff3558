// Which kinds of the zitadel module stand for the same things as a managed kind.
import type { ManagedKind, ManagedObject } from '../../api/provider/managed-kind.ts';
import { MANAGED_KINDS } from '../../api/provider/objects/index.ts';
import * as older from '../../api/zitadel/kinds.ts';
import type { Ids } from '../../api/zitadel/status.ts';
import { isIn, yields, type Server } from './managed/record.ts';

/** By noun. First what a resource of the kind stands for, and then what it may hold besides. */
const NOUNS = new Map<older.ZitadelKind, string[]>([
  [older.ORGANIZATION, ['organization', 'domain']],
  [older.PROJECT, ['project', 'role']],
  [older.IDENTITY_PROVIDER, ['identity provider']],
  [older.OIDC_APP, ['app']],
  [older.MACHINE_USER, ['user', 'user key', 'user grant', 'project member']],
  [older.PROJECT_GRANT, ['project grant']],
  [older.USER_GRANT, ['user grant']],
  [older.PROJECT_MEMBER, ['project member']],
  [older.APPLICATION_KEY, ['app key']],
  [older.PERSONAL_ACCESS_TOKEN, ['token']],
  [older.LOGIN_POLICY, ['login policy', 'default login policy']],
  [older.LOCKOUT_POLICY, ['lockout policy', 'default lockout policy']],
  [older.PASSWORD_COMPLEXITY_POLICY, ['password complexity policy', 'default password complexity policy']],
]);

export const olderKindsFor = ({ noun }: ManagedKind): older.ZitadelKind[] =>
  [...NOUNS].flatMap(([kind, nouns]) => (nouns.includes(noun) ? kind : []));

export const managedKindsFor = (kind: older.ZitadelKind): ManagedKind[] =>
  MANAGED_KINDS.filter(({ noun }) => noun === NOUNS.get(kind)?.[0]);

/** Whether a managed resource has what one of the zitadel module's would adopt. Only a membership has no ID. */
export function hasOlders(
  other: ManagedObject,
  { idField }: older.ZitadelKind,
  ids: Ids,
  server: Server,
): boolean {
  const { id, projectId, userId } = other.status?.atProvider ?? {};
  const isIt = idField ? id === ids[idField] : projectId === ids.projectId && userId === ids.userId;
  return isIt && !yields(other) && isIn(other, server);
}
