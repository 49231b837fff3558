// Identity providers of the instance, or with an `orgId` those of an organization.
import {
  IDPOwnerType,
  type Provider,
  type ProviderType,
} from '@zitadel/node/dist/api/generated/zitadel/idp.js';
import { ZitadelError, unlessGone } from './errors.ts';
import { IGNORE_CASE, admin, management } from './objects/services.ts';
import { listed } from './paging.ts';
import type { Zitadel, ZitadelCallOptions } from './zitadel.ts';

/** Both services have the same calls for them, with the same messages. */
export const providersAt = (
  zitadel: Zitadel,
  { orgId }: ZitadelCallOptions,
): Pick<ReturnType<typeof admin>, Shared> => (orgId ? management(zitadel) : admin(zitadel));

type Shared =
  | Extract<keyof ReturnType<typeof management>, `${'add' | 'update' | 'delete'}${string}Provider`>
  | 'getProviderByID'
  | 'listProviders';

/** Another owner's is not found. */
export const providerById = async (
  zitadel: Zitadel,
  id: string,
  owner: ZitadelCallOptions = {},
): Promise<Provider | undefined> => (await providersAt(zitadel, owner).getProviderByID({ id }, owner)).idp;

/** Those of one type, and of one name if it is given. */
export async function findProviders(
  zitadel: Zitadel,
  { orgId, type, name }: { orgId?: string; type: ProviderType; name?: string },
): Promise<Provider[]> {
  // Names are not unique, so a list that trails would cause a duplicate. Any read by ID brings it up to date.
  await unlessGone(providerById(zitadel, '0', { orgId }));
  const queries = name === undefined ? [] : [{ idpNameQuery: { name, method: IGNORE_CASE } }];
  const all = await listed((query) =>
    providersAt(zitadel, { orgId }).listProviders({ query, queries }, { orgId }),
  );
  // An organization's list has the instance's too.
  return all.filter((one) => one.type === type && (!orgId || one.owner === IDPOwnerType.IDP_OWNER_TYPE_ORG));
}

const NOT_FETCHED = ['INST-8vam1khq22', 'INST-iijz4h01if', 'ORG-ipzxvf3cv2', 'ORG-bkaiyd3rfo'];

/** Zitadel calls it an invalid argument, but the metadata's server may be away for a moment. */
export const retryFetch =
  (field: string) =>
  (error: unknown): never => {
    if (!(error instanceof ZitadelError) || !NOT_FETCHED.includes(error.id ?? '')) throw error;
    const message = `Zitadel could not fetch ${field}. Check that it may reach that address, or use metadataXml.`;
    throw new ZitadelError(error.code, error.id, {
      handling: 'retry',
      reason: 'MetadataUnreachable',
      message,
    });
  };
