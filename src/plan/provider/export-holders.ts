// Which of a Zitadel's things the cluster has a resource for already.
import type { Kind } from '../../api/kind.ts';
import { text, ADDRESS, type Values } from '../../api/provider/fields.ts';
import { EXTERNAL_NAME, SMTP_CONFIG, TRUSTED_DOMAIN } from '../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../api/provider/managed-kind.ts';
import { MANAGED_KINDS, kindsWith } from '../../api/provider/objects/index.ts';
import type { KubeObject } from '../../api/resource.ts';
import * as older from '../../api/zitadel/kinds.ts';
import type { Status } from '../../api/zitadel/status.ts';
import type { Listed } from './export-values.ts';
import { addressOf, identityOf } from './managed/address.ts';
import { isIn, onlyObserves, type Server } from './managed/record.ts';

export interface Resource {
  kind: Kind;
  object: KubeObject;
}

/** A TrustedDomain is served by code of its own, and exported as if it were a row. */
export const TRUSTED_DOMAIN_ROW: ManagedKind = {
  ...TRUSTED_DOMAIN,
  key: 'TrustedDomain.instance',
  description: '',
  noun: 'trusted domain',
  fields: { domain: text('', ADDRESS) },
  reports: {},
  nameField: 'domain',
  externalName: '{instanceId}/{domain}',
};

export const EXPORTED_KINDS = [...MANAGED_KINDS, TRUSTED_DOMAIN_ROW];

/** The kinds of the organization's policy and of the instance's. */
const OLDER_POLICIES = new Map<Kind, string[]>([
  [older.LOGIN_POLICY, ['Policy.login', 'LoginPolicy.default']],
  [older.LOCKOUT_POLICY, ['Policy.lockout', 'LockoutPolicy.default']],
  [older.PASSWORD_COMPLEXITY_POLICY, ['ComplexityPolicy.password', 'PasswordComplexityPolicy.default']],
]);

export const HOLDING_KINDS: Kind[] = [
  ...[...EXPORTED_KINDS, SMTP_CONFIG, ...OLDER_POLICIES.keys()],
  ...[older.ORGANIZATION, older.PROJECT, older.IDENTITY_PROVIDER, ...older.PROJECT_USERS],
  ...[older.APPLICATION_KEY, older.PERSONAL_ACCESS_TOKEN],
];

/** For a resource that does not tell the whole address. An ID needs no noun. */
const looseKeyOf = (id: unknown, noun = ''): string => `${noun}/${String(id)}`;

function heldByOlder({ kind, object }: Resource, { instanceId }: Server): string[] {
  const status = (object.status ?? {}) as Status;
  if (status.instanceId !== instanceId && status.instanceId !== undefined) return [];
  const { idField } = kind as older.ZitadelKind;
  const { orgId, projectId, userId, ownedProjectId, domain, roles = [] } = status;
  const at = (key = '', values: Values): string[] =>
    kindsWith([key]).map((row) => identityOf(row, addressOf(row, { instanceId, orgId }, values)));
  const member = kind === older.PROJECT_MEMBER ? projectId : ownedProjectId;
  return [
    ...[idField && status[idField], status.grantId, status.keyId, status.tokenId].flatMap((id) =>
      id ? looseKeyOf(id) : [],
    ),
    ...(kind === older.PROJECT ? roles.flatMap((roleKey) => at('Role.project', { projectId, roleKey })) : []),
    ...(member ? [looseKeyOf(`${member}_${userId}`, 'member')] : []),
    ...(domain ? at('Domain.zitadel', { name: domain }) : []),
    ...(status.instanceId ? at(OLDER_POLICIES.get(kind)?.[orgId ? 0 : 1], {}) : []),
  ];
}

function heldBy(resource: Resource, server: Server): string[] {
  if (resource.kind.module !== SMTP_CONFIG.module) return heldByOlder(resource, server);
  const [kind, object] = [resource.kind as ManagedKind, resource.object as ManagedObject];
  const { atProvider, zitadel } = object.status ?? {};
  const id = atProvider?.id ?? object.metadata.annotations?.[EXTERNAL_NAME];
  if (!id || onlyObserves(object)) return [];
  const namesItsInstance = !kind.externalName || id.includes(server.instanceId);
  if (!isIn(object, server) && (zitadel || !namesItsInstance)) return [];
  // One that no worker has served yet has only its external name.
  return [
    kind.noun && atProvider?.id
      ? identityOf(kind, atProvider)
      : looseKeyOf(id, kind.externalName && kind.noun),
  ];
}

/** Gives the resource that holds a thing. */
export function holdersAmong(
  resources: Resource[],
  server: Server,
): (thing: Pick<Listed, 'kind' | 'at'>) => Resource | undefined {
  const holders = new Map(resources.flatMap((one) => heldBy(one, server).map((key) => [key, one] as const)));
  return ({ kind, at }) =>
    holders.get(identityOf(kind, at)) ??
    holders.get(looseKeyOf(at.id, kind.externalName && kind.noun)) ??
    (kind.key === 'Member.project'
      ? holders.get(looseKeyOf(`${at.projectId}_${at.userId}`, 'member'))
      : undefined);
}
