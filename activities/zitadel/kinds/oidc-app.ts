import type { App, OIDCConfig } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import {
  OIDCGrantType,
  OIDCResponseType,
} from '@zitadel/node/dist/api/generated/zitadel/application/v2/oidc.js';
import { retry, wait } from '../../../src/api/problem.ts';
import { OIDC_APP } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, OIDCApp } from '../../../src/api/zitadel/schema.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { shows } from '../../../src/clients/zitadel/trailing.ts';
import { appSettings, appValues, planApp, type AppSettings } from '../../../src/plan/zitadel/oidc-app.ts';
import { ZITADEL_POLL_MS, combine } from '../../../src/plan/zitadel/step.ts';
import { appOf } from '../apps.ts';
import { clientSecretSteps, planClientSecret, storeNewClient } from '../client-secret.ts';
import { withConsent } from '../consent.ts';
import { owned } from '../owned.ts';
import { projectOf } from '../projects.ts';
import { IGNORE_CASE, present, type Session } from '../session.ts';

interface Found {
  ids: Ids;
  name: string;
  config: OIDCConfig;
}

function foundIn({ projectId, orgId }: Ids, app?: App): Found | undefined {
  if (app?.oidcConfig)
    return { ids: { appId: app.id, projectId, orgId }, name: app.name, config: app.oidcConfig };
  if (!app) return undefined;
  throw wait(
    'Conflict',
    `The project has an API or SAML app named ${app.name}. Rename one of the two.`,
    ZITADEL_POLL_MS,
  );
}

// To an update, an empty list means "keep".
const clearing = (uris: string[]): string[] => (uris.length > 0 ? uris : ['']);

const deleteApp = ({ apps }: Session, { appId, projectId, orgId }: Ids): Promise<unknown> =>
  apps.deleteApplication({ applicationId: appId, projectId }, { orgId });

/** When two writes overlap, Zitadel's read model can skip one for good. Such an app keeps its name and never works. */
async function requireServed(session: Session, ids: Ids): Promise<void> {
  if (await shows(() => appOf(session, ids)).catch(() => true)) return;
  await session.unlessGone(deleteApp(session, ids), ids);
  throw retry(
    'ZitadelUnavailable',
    'Zitadel accepted the app and then did not have it. It will be made again.',
  );
}

async function updateApp(
  { apps, management }: Session,
  { appId, projectId, orgId }: Ids,
  changes: Partial<AppSettings>,
): Promise<void> {
  const current = present((await management.getAppByID({ projectId, appId }, { orgId })).app?.oidcConfig);
  const { redirectUris = current.redirectUris, postLogoutRedirectUris = current.postLogoutRedirectUris } =
    changes;
  const oidcConfiguration = {
    ...changes,
    applicationType: changes.appType,
    redirectUris: clearing(redirectUris),
    postLogoutRedirectUris: clearing(postLogoutRedirectUris),
    // An update resets these unless they are sent. Response types count from 0 in the read and from 1 here.
    responseTypes: current.responseTypes.map((type) => type + 1),
    grantTypes: current.grantTypes.map(Number),
    clockSkew: current.clockSkew,
    loginVersion: current.loginVersion,
  };
  await unlessUnchanged(
    apps.updateApplication({ applicationId: appId, projectId, oidcConfiguration }, { orgId }),
  );
}

const handler = owned<OIDCApp, Found>({
  kind: OIDC_APP,
  idField: 'appId',
  choosesId: true,
  guarded: true,
  title: ({ metadata, spec }) => `app ${metadata.name} of project ${spec.project}`,
  parent: (session, app) => projectOf(session, app, app.spec.project),
  get: async (session, ids) => foundIn(ids, await appOf(session, ids)),

  async search({ management }, parent, { metadata: { name } }) {
    const queries = [{ nameQuery: { name, method: IGNORE_CASE } }];
    return foundIn(parent, (await management.listApps({ ...parent, queries }, parent)).result[0]);
  },

  async inherited({ management }, parent, { status }) {
    const apps = await allPages(
      async (query) => (await management.listApps({ ...parent, query }, parent)).result,
    );
    return foundIn(
      parent,
      apps.find(({ oidcConfig }) => oidcConfig && oidcConfig.clientId === status?.clientId),
    );
  },

  async plan(session, app, { found, origin, keepsFound }) {
    const clientId = found?.config.clientId;
    const secret = await planClientSecret(session, app, {
      clientId,
      madeByUs: origin === 'Created',
      keepsFound,
    });
    // A client ID with no origin is what the replaced operator leaves, so it must not come before the adoption.
    const told = { [app.status?.origin ? 'status' : 'afterwards']: clientId ? { clientId } : {} };
    return combine(planApp(app, found), secret, told);
  },

  settings: {
    seen: ({ config }) => appValues(config),
    wanted: (app) => appValues(appSettings(app)),
    // Only lists and switches can be added to, and those have the same names in the spec and in Zitadel.
    write: (session, { ids }, changes) => updateApp(session, ids, changes as Partial<AppSettings>),
  },

  async create(session, app, { appId, projectId, orgId }) {
    const settings = appSettings(app);
    const oidcConfiguration = {
      ...settings,
      applicationType: settings.appType,
      responseTypes: [OIDCResponseType.OIDC_RESPONSE_TYPE_CODE],
      grantTypes: [OIDCGrantType.OIDC_GRANT_TYPE_AUTHORIZATION_CODE],
    };
    const request = { applicationId: appId, projectId, name: app.metadata.name, oidcConfiguration };
    const made = await session.apps.createApplication(request, { orgId });
    const client = present(made.oidcConfiguration);
    const stored = await storeNewClient(session, app, client);
    const ids = { appId: made.applicationId, projectId, orgId };
    await requireServed(session, ids);
    return { ...stored, ids, status: { clientId: client.clientId } };
  },

  delete: deleteApp,

  steps: {
    ...clientSecretSteps,

    // With a name, Zitadel would stop at "no change" before it looked at the rest, so each has a call of its own.
    renameOIDCApp: ({ apps }, { metadata: { name } }, { ids: { appId, projectId, orgId } }) =>
      unlessUnchanged(apps.updateApplication({ applicationId: appId, projectId, name }, { orgId })),

    updateOIDCApp: (session, app, { ids }) => updateApp(session, ids, appSettings(app)),
  },
});

export const oidcApp = withConsent(handler);
