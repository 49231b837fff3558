// What the calls of policies, texts and settings share.
import { wait } from '../../../api/problem.ts';
import type { Values } from '../../../api/provider/fields.ts';
import { shows } from '../trailing.ts';
import type { Zitadel } from '../zitadel.ts';
import type { Calls } from './calls.ts';
import { admin, isOrganizationGone, present } from './services.ts';

/** An organization's setting, or without `orgId` the instance's. */
export type Setting = Values & { orgId?: string };

const ORGANIZATION_POLL_MS = 60_000;

/** Zitadel would store a setting for an organization that it does not have. */
export async function requireOrganization(zitadel: Zitadel, { orgId }: Setting): Promise<void> {
  if (orgId && (await isOrganizationGone(zitadel, orgId))) {
    const message = `Organization ${orgId} is not in Zitadel. Correct orgId, or delete this resource.`;
    throw wait('OrganizationNotFound', message, ORGANIZATION_POLL_MS);
  }
}

/** Tells what someone has edited from what the instance was set up with, which bears the time of its creation. */
export async function editedSinceSetup(zitadel: Zitadel): Promise<(message: Values) => boolean> {
  const { instance } = await admin(zitadel).getMyInstance({});
  const setUpAt = present(instance?.details?.creationDate);
  return ({ details }) => new Date(String((details as Values | undefined)?.changeDate)) > setUpAt;
}

/** For a setting that every instance has once. */
export const alwaysThere = {
  create: (): Promise<void> => Promise.reject(new Error('A setting that is always there cannot be created.')),
  list: { all: async (): Promise<Record<never, never>[]> => [{}] },
};

/** Waits until the reset shows, or the next resource would take over what is no longer there. */
export const resetting = (calls: Calls<Setting>): Calls<Setting> => ({
  ...calls,
  delete:
    calls.delete &&
    (async (zitadel, at) => {
      await calls.delete?.(zitadel, at);
      await shows(async () => !(await calls.get(zitadel, at)));
    }),
});
