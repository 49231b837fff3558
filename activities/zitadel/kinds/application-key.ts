import { ApplicationKeysSorting } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application.js';
import { objectKey } from '../../../src/api/fingerprint.ts';
import { APPLICATION_KEY, OIDC_APP } from '../../../src/api/zitadel/kinds.ts';
import type { ApplicationKey } from '../../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../../src/api/zitadel/waits.ts';
import { addressOf, takesKeys } from '../../../src/clients/zitadel/apps.ts';
import { acceptsKeyFile } from '../../../src/clients/zitadel/key-trial.ts';
import { allPages } from '../../../src/clients/zitadel/paging.ts';
import { lifetimeDays } from '../../../src/plan/zitadel/credential.ts';
import { fieldOf } from '../credentials.ts';
import { idsNamedBy } from '../names.ts';
import { appOf } from '../in-project.ts';
import { standalone } from '../standalone.ts';

export const applicationKey = standalone<ApplicationKey>({
  kind: APPLICATION_KEY,
  name: 'ApplicationKey',
  noun: 'key',
  idField: 'keyId',
  // While the app has another auth method.
  canBeHidden: true,
  maker: { kind: OIDC_APP, noun: 'app' },
  days: ({ spec }) => lifetimeDays(spec.expirationDays, 3650),
  parts: (secret) => ({ secret, id: fieldOf(secret, 'clientId') }),

  async holder(session, key) {
    const [{ metadata, spec }, ids] = [key, await idsNamedBy(session, key)];
    const app = await appOf(session, ids);
    const missing = `Project ${spec.projectRef} has no app ${ids.appId}. Correct the reference.`;
    if (!app) throw waitInZitadel('AppMissing', missing);
    const message = `App ${app.name} does not authenticate with keys. Set its authMethod to private_key_jwt.`;
    // A change of the OIDCApp's spec wakes this before Zitadel has it, and its status changes after.
    const awaits = objectKey(OIDC_APP, { ...metadata, name: spec.appRef || app.name });
    return {
      ids,
      state: app.state,
      unfit: takesKeys(app) ? undefined : waitInZitadel('AppNotSuitable', message, awaits),
    };
  },

  get: async ({ management }, ids, keyId) => (await management.getAppKey({ ...ids, keyId }, ids)).key,

  async list({ apps }, { projectId, orgId }) {
    const filters = [{ projectIdFilter: { projectId } }];
    const sortingColumn = ApplicationKeysSorting.APPLICATION_KEYS_SORT_BY_ID;
    const keys = await allPages(
      (pagination) => apps.listApplicationKeys({ pagination, sortingColumn, filters }, { orgId }),
      (reply) => reply.keys,
    );
    return keys.map((key) => ({ ...key, id: key.keyId, appId: key.applicationId }));
  },

  async issue({ apps }, ids, expirationDate) {
    const { keyId, keyDetails } = await apps.createApplicationKey({ ...addressOf(ids), expirationDate }, ids);
    return { id: keyId, secret: keyDetails.toString() };
  },
  works: ({ zitadel }, keyFile) => acceptsKeyFile(zitadel.endpoint, keyFile),
  revoke: ({ apps }, ids, keyId) => apps.deleteApplicationKey({ ...addressOf(ids), keyId }, ids),
});
