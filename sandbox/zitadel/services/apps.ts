import {
  ApplicationServiceDefinition,
  type CreateOIDCApplicationRequest,
} from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import {
  alreadyExists,
  change,
  failedPrecondition,
  found,
  invalidArgument,
  notFound,
  requireLengths,
  unimplemented,
} from '../errors.ts';
import { ACTIVE, matchesText, newId, newRow, newSecret, sameText } from '../model.ts';
import { search } from '../paging.ts';
import { complianceOf } from '../redirects.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { APP_KEYS, APPS, SPENT_IDS, type App } from '../tenant-model.ts';
import { parentProject, projectInOrg } from './projects.ts';

const WITH_SECRET = [0, 1];
export const PRIVATE_KEY_JWT = 3;

/** An API has two auth methods, which are kept under the numbers that they have for an OIDC app. */
const apiConfigOf = ({ authMethodType }: { authMethodType: number }): App['config'] => ({
  authMethodType: authMethodType && PRIVATE_KEY_JWT,
});

export const appIn = ({ store }: Call, projectId: string, id: string): App | undefined =>
  store.rows(APPS).find((app) => app.id === id && app.projectId === projectId);

export function writableApp(
  call: Call,
  { projectId, applicationId }: { projectId: string; applicationId: string },
  errorId: string,
): App {
  const app = found(appIn(call, projectId, applicationId), notFound(errorId, "Application doesn't exist"));
  parentProject(call, 'project.app.write', projectId);
  return app;
}

function shown({ id, name, clientId, config, isApi, saml, state = ACTIVE, sequence = 0 }: App): object {
  const app = { id, name, state, details: { sequence } };
  if (saml) return { ...app, samlConfig: { ...config, metadataXml: Buffer.from(saml.xml) } };
  if (isApi) return { ...app, apiConfig: { clientId, authMethodType: config.authMethodType && 1 } };
  return { ...app, oidcConfig: { ...config, ...complianceOf(config), clientId } };
}

export function requireFreeName(
  { store }: Call,
  { id, projectId }: Pick<App, 'id' | 'projectId'>,
  name: string,
): void {
  requireLengths({ Name: name });
  if (
    store.rows(APPS).some((app) => app.id !== id && app.projectId === projectId && sameText(app.name, name))
  )
    throw alreadyExists('V3-DKcYh', 'Application already exists');
}

/** What is left out is kept, and so is an empty list of addresses; but the last four here are reset. */
function configOf(request: Partial<CreateOIDCApplicationRequest>, current?: App['config']): App['config'] {
  const {
    applicationType: appType,
    developmentMode: devMode,
    responseTypes = [],
    grantTypes = [],
    clockSkew,
    loginVersion,
    ...rest
  } = request;
  if (rest.additionalOrigins?.some((origin) => !/^\w+:\/\/[^/]+$/.test(origin)))
    throw invalidArgument(current ? 'COMMAND-5m9fs' : 'PROJECT-1n8df', 'Application invalid');
  const given = Object.entries({ ...rest, appType, devMode })
    .filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value !== undefined))
    .map(([field, value]) => [
      field,
      Array.isArray(value) ? value.map((uri) => uri.trim()).filter(Boolean) : value,
    ]);
  return {
    ...current,
    ...Object.fromEntries(given),
    responseTypes: responseTypes.length > 0 ? responseTypes.map((type) => type - 1) : [0],
    grantTypes: grantTypes.length > 0 ? grantTypes : [0],
    clockSkew: { seconds: clockSkew?.seconds.toNumber() ?? 0, nanos: clockSkew?.nanos ?? 0 },
    loginVersion,
  };
}

export const appMethods: Method[] = [
  ...implement(ApplicationServiceDefinition, {
    createApplication({ projectId, applicationId, name, oidcConfiguration, apiConfiguration }, call) {
      const config = oidcConfiguration
        ? configOf(oidcConfiguration)
        : apiConfiguration && apiConfigOf(apiConfiguration);
      if (!config) throw unimplemented('', 'The Zitadel stand-in makes SAML apps only by AddSAMLApp');
      parentProject(call, 'project.app.write', projectId);
      if (oidcConfiguration?.responseTypes.includes(0))
        throw invalidArgument('PROJECT-1n8df', 'Application invalid');
      const app: App = {
        ...newRow(applicationId),
        projectId,
        name,
        clientId: newId(),
        config,
        isApi: !oidcConfiguration,
      };
      const spent = call.store.rows(SPENT_IDS).some((id) => id === app.id || id === projectId);
      if (spent || appIn(call, projectId, app.id))
        throw failedPrecondition('PROJECT-lxowmp', 'Application already exists');
      requireFreeName(call, app, name);
      const clientSecret = WITH_SECRET.includes(config.authMethodType ?? 0) ? newSecret(call.store, app) : '';
      call.store.rows(APPS).push(app);
      return {
        applicationId: app.id,
        [app.isApi ? 'apiConfiguration' : 'oidcConfiguration']: { clientId: app.clientId, clientSecret },
      };
    },

    updateApplication(request, call) {
      const { name, oidcConfiguration } = request;
      const app = writableApp(call, request, name ? 'COMMAND-28di9' : 'COMMAND-2n8uU');
      if (name) {
        requireFreeName(call, app, name);
        change(app, { name }, 'COMMAND-2m8vx');
      }
      if (oidcConfiguration)
        change(app, { config: configOf(oidcConfiguration, app.config) }, 'COMMAND-1m88i');
      return {};
    },

    generateClientSecret: (request, call) => ({
      clientSecret: newSecret(call.store, writableApp(call, request, 'COMMAND-Kd92s')),
    }),

    deleteApplication(request, call) {
      const app = writableApp(call, request, 'COMMAND-0po9s');
      parentProject(call, 'project.app.delete', app.projectId);
      call.store.remove(APPS, (row) => row === app);
      call.store.remove(APP_KEYS, ({ appId }) => appId === app.id);
      call.store.rows(SPENT_IDS).push(app.id);
      return {};
    },
  }),

  ...implement(ManagementServiceDefinition, {
    getAppByID({ projectId, appId }, call) {
      const project = projectInOrg(call, 'project.app.read', projectId);
      const app = call.store.caughtUp(APPS).find((row) => row.id === appId && row.projectId === project?.id);
      return { app: shown(found(app, notFound('QUERY-pCP8P', "Application doesn't exist"))) };
    },

    updateOIDCAppConfig({ projectId, appId: applicationId, appType, devMode, ...rest }, call) {
      const app = writableApp(call, { projectId, applicationId }, 'COMMAND-2n8uU');
      const responseTypes = rest.responseTypes.map((type) => type + 1);
      const request = { ...rest, responseTypes, applicationType: appType, developmentMode: devMode };
      change(app, { config: configOf(request as object, app.config) }, 'COMMAND-1m88i');
      return {};
    },

    updateAPIAppConfig({ projectId, appId: applicationId, ...request }, call) {
      const app = writableApp(call, { projectId, applicationId }, 'COMMAND-2n8uU');
      change(app, { config: apiConfigOf(request) }, 'COMMAND-1m88i');
      return {};
    },

    listApps({ projectId, query, queries }, call) {
      const project = projectInOrg(call, 'project.app.read', projectId);
      const apps = call.store
        .lagging(APPS)
        .filter((app) => app.projectId === project?.id)
        .filter(({ name }) =>
          queries.every(({ nameQuery }) => !nameQuery || matchesText(name, nameQuery.name, nameQuery.method)),
        );
      return search(apps.map(shown), query);
    },
  }),
];
