import { wait } from '../../../src/api/problem.ts';
import { APPLICATION_KEY, OIDC_APP } from '../../../src/api/zitadel/kinds.ts';
import type { ApplicationKey, Ids } from '../../../src/api/zitadel/schema.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import { AUTH_METHOD } from '../../../src/plan/zitadel/oidc-app.ts';
import { layoutOf } from '../../../src/plan/zitadel/secret.ts';
import { ZITADEL_POLL_MS } from '../../../src/plan/zitadel/step.ts';
import { appOf } from '../apps.ts';
import { fieldOf, type Listed } from '../credentials.ts';
import { projectOf } from '../projects.ts';
import { referenced } from '../references.ts';
import type { Session } from '../session.ts';
import { standalone } from '../standalone.ts';

const API_PRIVATE_KEY_JWT = 1;

async function keysIn({ apps }: Session, { projectId, orgId }: Ids): Promise<(Listed & { appId: string })[]> {
  const filters = [{ projectIdFilter: { projectId } }];
  const keys = await allPages(
    async (pagination) => (await apps.listApplicationKeys({ pagination, filters }, { orgId })).keys,
  );
  return keys.map(({ keyId, applicationId, expirationDate }) => ({
    id: keyId,
    appId: applicationId,
    expirationDate,
  }));
}

export const applicationKey = standalone<ApplicationKey>({
  kind: APPLICATION_KEY,
  name: 'ApplicationKey',
  noun: 'key',
  idField: 'keyId',
  // While the app has another auth method.
  canBeHidden: true,
  maker: { kind: OIDC_APP, idField: 'appId', noun: 'app' },
  days: ({ spec }) => lifetimeDays(spec.expirationDays, 3650),
  layout: ({ spec: { keySecretRef: ref } }) =>
    layoutOf(ref, { secret: 'key.json' }, { id: ref.keys?.clientId, secret: ref.keys?.clientSecret }),
  parts: (secret) => ({ secret, id: fieldOf(secret, 'clientId') }),
  identify: async (_session, _key, { secret }) => fieldOf(secret, 'keyId'),

  async holder(session, key) {
    const {
      metadata: { namespace },
      spec,
    } = key;
    const project = await projectOf(session, key, spec.projectRef);
    const { appId } = spec.appRef
      ? await referenced(session, OIDC_APP, { name: spec.appRef, namespace }, 'appId')
      : spec;
    const ids = { ...project, appId };
    const app = await appOf(session, ids);
    if (!app)
      throw wait(
        'AppMissing',
        `Project ${spec.projectRef} has no app ${appId}. Correct the reference.`,
        ZITADEL_POLL_MS,
      );
    const takesKeys =
      app.oidcConfig?.authMethodType === AUTH_METHOD.private_key_jwt ||
      app.apiConfig?.authMethodType === API_PRIVATE_KEY_JWT;
    const message = `App ${app.name} does not authenticate with keys. Set its authMethod to private_key_jwt.`;
    // A change of the OIDCApp's spec wakes this before Zitadel has it, and its status changes after.
    return { ids, unfit: takesKeys ? undefined : wait('AppNotSuitable', message, ZITADEL_POLL_MS) };
  },

  get: (session, ids, keyId) =>
    session.lookUp<Listed & { appId?: string }>({
      parent: ids,
      one: async () => (await session.management.getAppKey({ ...ids, keyId }, ids)).key,
      list: [`keys in ${ids.projectId}`, () => keysIn(session, ids)],
      is: (key) => key.id === keyId && key.appId === ids.appId,
    }),
  list: async (session, ids) => (await keysIn(session, ids)).filter(({ appId }) => appId === ids.appId),

  async issue({ apps }, { appId, projectId, orgId }, expirationDate) {
    const { keyId, keyDetails } = await apps.createApplicationKey(
      { applicationId: appId, projectId, expirationDate },
      { orgId },
    );
    return { id: keyId, secret: keyDetails.toString() };
  },
  revoke: ({ apps }, { appId, projectId, orgId }, keyId) =>
    apps.deleteApplicationKey({ keyId, applicationId: appId, projectId }, { orgId }),
});
