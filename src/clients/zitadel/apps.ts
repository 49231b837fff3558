// The calls for an app that do not depend on its type.
import {
  APIAuthMethodType,
  OIDCAuthMethodType,
  type App,
} from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { Status } from 'nice-grpc';
import { conceal } from '../secrecy.ts';
import { ZitadelError, unlessGone, unlessUnchanged } from './errors.ts';
import type { InProject } from './in-project.ts';
import { IGNORE_CASE, management } from './objects/services.ts';
import { shows } from './trailing.ts';
import type { Service, Zitadel } from './zitadel.ts';

export interface AppAt extends InProject {
  appId?: string;
}

export const applications = (zitadel: Zitadel): Service<typeof ApplicationServiceDefinition> =>
  zitadel.service(ApplicationServiceDefinition);

/** How the second version of the API names an app. */
export const addressOf = ({ appId, projectId }: AppAt): { applicationId?: string; projectId?: string } => ({
  applicationId: appId,
  projectId,
});

/** This read does not trail, and brings Zitadel's other reads of apps up to date. */
export const readApp = async (
  zitadel: Zitadel,
  { orgId, projectId, appId }: AppAt,
): Promise<App | undefined> => (await management(zitadel).getAppByID({ projectId, appId }, { orgId })).app;

/** Of any type, since they share their names. The list trails. */
export async function appNamed(
  zitadel: Zitadel,
  { orgId, projectId }: InProject,
  name = '',
): Promise<string | undefined> {
  const queries = [{ nameQuery: { name: name.trim(), method: IGNORE_CASE } }];
  return (await management(zitadel).listApps({ projectId, queries }, { orgId })).result[0]?.id;
}

/** With a name, Zitadel would stop at "no change" before it looked at the rest, so this is a call of its own. */
export const renameApp = (zitadel: Zitadel, at: AppAt, name?: string): Promise<void> =>
  unlessUnchanged(applications(zitadel).updateApplication({ ...addressOf(at), name }, at));

/** It ends the one before. */
export const newClientSecret = async (zitadel: Zitadel, at: AppAt): Promise<string> =>
  conceal((await applications(zitadel).generateClientSecret(addressOf(at), at)).clientSecret);

export const deleteApp = (zitadel: Zitadel, at: AppAt): Promise<unknown> =>
  applications(zitadel).deleteApplication(addressOf(at), at);

/**
 * When two writes overlap, Zitadel's read model can skip one for good. Such an app keeps its name and never works, so it
 * is deleted, and its creation then counts as refused.
 */
export async function requireServed(zitadel: Zitadel, at: AppAt): Promise<void> {
  if (await shows(() => unlessGone(readApp(zitadel, at))).catch(() => true)) return;
  await unlessGone(deleteApp(zitadel, at));
  const message = 'Zitadel accepted the app and then did not have it. It will be made again.';
  throw new ZitadelError(Status.FAILED_PRECONDITION, undefined, {
    handling: 'retry',
    reason: 'ZitadelUnavailable',
    message,
  });
}

export const takesKeys = ({ oidcConfig, apiConfig }: App): boolean =>
  oidcConfig?.authMethodType === OIDCAuthMethodType.OIDC_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT ||
  apiConfig?.authMethodType === APIAuthMethodType.API_AUTH_METHOD_TYPE_PRIVATE_KEY_JWT;

/** To an update, an empty list of addresses means "keep". */
export const clearing = (list: string[]): string[] => (list.length > 0 ? list : ['']);
