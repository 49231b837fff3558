import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrgState, type Org } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import { retry } from '../../../api/problem.ts';
import { hasReason } from '../../kube/errors.ts';
import { plansMany, sharedRead } from '../../shared-reads.ts';
import { isGone, unlessGone, wasRefused } from '../errors.ts';
import { currentInstance } from '../instance.ts';
import type { Service, Zitadel } from '../zitadel.ts';

export const admin = (zitadel: Zitadel): Service<typeof AdminServiceDefinition> =>
  zitadel.service(AdminServiceDefinition);
export const management = (zitadel: Zitadel): Service<typeof ManagementServiceDefinition> =>
  zitadel.service(ManagementServiceDefinition);

/** Zitadel's EQUALS_IGNORE_CASE. Its names are unique whatever their case. */
export const IGNORE_CASE = 1;

/** For a field that protobuf makes optional and Zitadel always sends. */
export function present<T>(field: T | undefined): T {
  if (field === undefined) throw retry('ZitadelUnavailable', 'Zitadel sent an incomplete reply.');
  return field;
}

export interface Account {
  instanceId: string;
  /** Absent for a system API user. */
  orgId?: string;
  userId?: string;
}

const isDenied = (error: unknown): boolean => hasReason(error, 'ZitadelPermissionDenied');

async function askAccount(zitadel: Zitadel): Promise<Account> {
  const { user } = await zitadel
    .service(AuthServiceDefinition)
    .getMyUser({})
    .catch((error: unknown) =>
      isGone(error) || isDenied(error) ? { user: undefined } : Promise.reject(error),
    );
  const instanceId = await currentInstance(zitadel).then(
    ({ id }) => id,
    async (error: unknown) => {
      if (!user || !isDenied(error)) throw error;
      // The owner of an organization may not read the instance, but may read a policy that belongs to it.
      return present((await management(zitadel).getDefaultPasswordComplexityPolicy({})).policy?.details)
        .resourceOwner;
    },
  );
  return { instanceId, orgId: user?.details?.resourceOwner, userId: user?.id };
}

// A credential belongs to one instance for good. A system API user's does not, and is asked each time.
const accounts = new WeakMap<Zitadel, Account>();

/** Whom the credentials stand for, and in which instance. */
export async function accountOf(zitadel: Zitadel): Promise<Account> {
  const account = accounts.get(zitadel) ?? (await askAccount(zitadel));
  if (account.userId) accounts.set(zitadel, account);
  return account;
}

const NOT_DELETED = [OrgState.ORG_STATE_ACTIVE, OrgState.ORG_STATE_INACTIVE];

export const unlessDeleted = (org?: Org): Org | undefined =>
  org && NOT_DELETED.includes(org.state) ? org : undefined;

/** This read does not trail, as the list of organizations does, but it also finds deleted ones. */
export const organizationOf = async (zitadel: Zitadel, id: string): Promise<Org | undefined> =>
  unlessDeleted((await unlessGone(admin(zitadel).getOrgByID({ id })))?.org);

/** An account that may not read the organization cannot tell a deleted one from a lost role, so for it none is. */
export const isOrganizationGone = (zitadel: Zitadel, id: string): Promise<boolean> =>
  organizationOf(zitadel, id).then(
    (org) => !org,
    (error: unknown) => (wasRefused(error) ? false : Promise.reject(error)),
  );

/** A read within an organization. Under a deleted one Zitadel refuses in several ways, which also mean real refusals. */
export async function unlessGoneFrom<T>(
  zitadel: Zitadel,
  { orgId }: { orgId?: string },
  read: Promise<T>,
): Promise<T | undefined> {
  try {
    return await read;
  } catch (error) {
    if (isGone(error) || (orgId && wasRefused(error) && (await isOrganizationGone(zitadel, orgId))))
      return undefined;
    throw error;
  }
}

const sweepKeys = new WeakMap<Zitadel, string>();

/** One thing: by its own read or, in a sweep, out of a list that is fetched once for all that ask with these credentials. */
export async function oneOrListed<T>(
  zitadel: Zitadel,
  list: string,
  how: { one(): Promise<T | undefined>; all(): Promise<T[]>; is(item: T): boolean },
): Promise<T | undefined> {
  if (!plansMany()) return how.one();
  if (!sweepKeys.has(zitadel)) sweepKeys.set(zitadel, crypto.randomUUID());
  return (await sharedRead(`${sweepKeys.get(zitadel)} ${list}`, how.all)).find(how.is);
}
