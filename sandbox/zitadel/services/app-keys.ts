import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { failedPrecondition, found, notFound } from '../errors.ts';
import { newKeyPair, newRow } from '../model.ts';
import { paginate, search } from '../paging.ts';
import { may } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { APP_KEYS } from '../tenant-model.ts';
import { appIn, PRIVATE_KEY_JWT } from './apps.ts';
import { futureExpiry } from './tokens.ts';
import { parentProject, projectInOrg } from './projects.ts';

/** While an app has another auth method its keys are disabled: no read shows them, but they can be deleted. */
const isEnabled = (call: Call, { projectId, appId }: { projectId: string; appId: string }): boolean =>
  appIn(call, projectId, appId)?.config.authMethodType === PRIVATE_KEY_JWT;

function addKey(
  { projectId, appId, expirationDate }: { projectId: string; appId: string; expirationDate?: Date },
  call: Call,
): { id: string; keyDetails: Buffer } {
  const { clientId, config } = found(
    appIn(call, projectId, appId),
    failedPrecondition('COMMAND-sak25', 'Application not found'),
  );
  parentProject(call, 'project.app.write', projectId);
  if (config.authMethodType !== PRIVATE_KEY_JWT)
    throw failedPrecondition('COMMAND-Dff54', 'Chosen Auth Method does not require a key');
  const row = { ...newRow(), appId, projectId, expiresAt: futureExpiry(expirationDate) };
  const { publicKey, privateKey } = newKeyPair();
  call.store.rows(APP_KEYS).push({ ...row, publicKey });
  const file = { type: 'application', keyId: row.id, key: privateKey, appId, clientId };
  return { id: row.id, keyDetails: Buffer.from(JSON.stringify(file)) };
}

function removeKey({ projectId, keyId }: { projectId: string; keyId: string }, call: Call): object {
  if (!call.store.remove(APP_KEYS, (key) => key.id === keyId && key.projectId === projectId))
    throw notFound('COMMAND-4m77G', 'Application key not found');
  parentProject(call, 'project.app.write', projectId);
  return {};
}

export const appKeyMethods: Method[] = [
  ...implement(ApplicationServiceDefinition, {
    createApplicationKey(request, call) {
      const { id: keyId, keyDetails } = addKey({ ...request, appId: request.applicationId }, call);
      return { keyId, keyDetails };
    },
    deleteApplicationKey: removeKey,

    listApplicationKeys({ pagination, filters }, call) {
      const keys = call.store
        .lagging(APP_KEYS)
        .filter((key) => isEnabled(call, key))
        .filter(({ projectId }) => may(call, 'project.app.read', { projectId }))
        .filter(({ appId, projectId }) =>
          filters.every(
            ({ applicationIdFilter: app, projectIdFilter: project }) =>
              (!app || app.applicationId === appId) && (!project || project.projectId === projectId),
          ),
        )
        .map(({ id, appId, projectId, expiresAt }) => ({
          keyId: id,
          applicationId: appId,
          projectId,
          expirationDate: new Date(expiresAt),
        }));
      const { result, ...page } = paginate(keys, pagination);
      return { ...page, keys: result };
    },
  }),

  ...implement(ManagementServiceDefinition, {
    addAppKey: addKey,
    removeAppKey: removeKey,

    listAppKeys({ projectId, appId, query }, call) {
      const project = projectInOrg(call, 'project.app.read', projectId);
      const keys = call.store
        .lagging(APP_KEYS)
        .filter((key) => key.appId === appId && key.projectId === project?.id && isEnabled(call, key));
      return search(
        keys.map(({ id, expiresAt }) => ({ id, expirationDate: new Date(expiresAt) })),
        query,
      );
    },

    getAppKey({ projectId, appId, keyId }, call) {
      const project = projectInOrg(call, 'project.app.read', projectId);
      const key = call.store
        .caughtUp(APP_KEYS)
        .filter((row) => isEnabled(call, row))
        .find((row) => row.id === keyId && row.appId === appId && row.projectId === project?.id);
      const { id, expiresAt } = found(key, notFound('QUERY-Dgr3g', 'Errors.AuthNKey.NotFound'));
      return { key: { id, expirationDate: new Date(expiresAt) } };
    },
  }),
];
