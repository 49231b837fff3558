import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import {
  OIDCGrantType,
  OIDCResponseType,
} from '@zitadel/node/dist/api/generated/zitadel/application/v2/oidc.js';
import { factsOf, tried } from '../../../src/api/problem.ts';
import { superseded } from '../../../src/api/run.ts';
import { OIDC_APP } from '../../../src/api/zitadel/kinds.ts';
import type { Ids, OIDCApp } from '../../../src/api/zitadel/schema.ts';
import { waitInZitadel } from '../../../src/api/zitadel/waits.ts';
import { retryOnConflict } from '../../../src/clients/kube/update.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import {
  addressOf,
  appNamed,
  clearing,
  deleteApp,
  newClientSecret,
  readApp,
  renameApp,
  requireServed,
} from '../../../src/clients/zitadel/apps.ts';
import { unlessUnchanged } from '../../../src/clients/zitadel/errors.ts';
import { combine } from '../../../src/plan/plan.ts';
import * as plan from '../../../src/plan/zitadel/oidc-app.ts';
import { distinct } from '../../../src/plan/zitadel/steps.ts';
import { hasClientSecret } from '../../../src/plan/zitadel/layout.ts';
import { requireWritable } from '../../../src/plan/zitadel/secret-writes.ts';
import { clientSecret } from '../client-secret.ts';
import { owned } from '../owned.ts';
import { observeProject } from '../parents.ts';
import { appOf, appsOf } from '../in-project.ts';
import { readSecrets, storeIssued, withdrawKeys, writeSecret } from '../secret.ts';
import { present, type Session } from '../session.ts';
import { clientSecretVerdict } from '../verdicts.ts';

function foundIn({ projectId, orgId }: Ids, app?: App): plan.FoundApp | undefined {
  if (!app) return undefined;
  const { id: appId, name, state, details, oidcConfig } = app;
  const cause = `The project has an API or SAML app named ${name}.`;
  if (!oidcConfig) throw waitInZitadel('Conflict', `${cause} Rename one of the two.`);
  const values = {
    ...oidcConfig,
    redirectUris: plan.uris(oidcConfig.redirectUris),
    postLogoutRedirectUris: plan.uris(oidcConfig.postLogoutRedirectUris),
  };
  const { clientId, devMode } = oidcConfig;
  const complianceProblems = distinct(
    oidcConfig.complianceProblems.map(({ key, localizedMessage }) => localizedMessage || key),
  );
  const sequence = details?.sequence.toString();
  return {
    ids: { appId, projectId, orgId },
    name,
    state,
    sequence,
    clientId,
    devMode,
    complianceProblems,
    values,
  };
}

async function updateApp(
  session: Session,
  ids: Ids,
  changesTo: (current: { devMode: boolean }) => Partial<plan.AppSettings>,
): Promise<void> {
  const current = present((await readApp(session.zitadel, ids))?.oidcConfig);
  const changes = changesTo(current);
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
  await unlessUnchanged(session.apps.updateApplication({ ...addressOf(ids), oidcConfiguration }, ids));
}

export const oidcApp = owned<OIDCApp, plan.FoundApp>({
  kind: OIDC_APP,
  choosesId: true,
  title: ({ metadata, spec }) => `app ${metadata.name} of project ${spec.project}`,
  wanted: plan.appSettings,
  credential: clientSecret,
  get: async (session, ids) => foundIn(ids, await appOf(session, ids)),

  async search({ zitadel }, parent, { metadata }) {
    const appId = await appNamed(zitadel, parent, metadata.name);
    return appId ? { ...parent, appId } : undefined;
  },

  async inherited(session, parent, { status }) {
    const isIt = ({ oidcConfig }: App): boolean => !!oidcConfig && oidcConfig.clientId === status?.clientId;
    return foundIn(parent, (await appsOf(session, parent)).find(isIt));
  },

  async plan(session, app, seen) {
    const secrets =
      plan.isConfidential(app) || app.status?.secret ? await readSecrets(session, app) : undefined;
    const verdict = secrets && (await tried(() => clientSecretVerdict(session, secrets, seen)));
    const doubt = verdict === 'unserved';
    const project = await observeProject(session, app, seen.parent, { doubt });
    return combine(
      project,
      plan.planApp(app, { ...seen, isRefused: verdict === 'refused' }, secrets),
      { problems: factsOf(verdict) },
      doubt && plan.planUnserved(app, seen.found, project),
    );
  },

  write: (session, { ids }, changes) => updateApp(session, ids, () => changes),

  async create(session, app, { appId, projectId, orgId }) {
    const settings = plan.appSettings(app);
    const oidcConfiguration = {
      ...settings,
      applicationType: settings.appType,
      responseTypes: [OIDCResponseType.OIDC_RESPONSE_TYPE_CODE],
      grantTypes: [OIDCGrantType.OIDC_GRANT_TYPE_AUTHORIZATION_CODE],
    };
    const request = { applicationId: appId, projectId, name: app.metadata.name, oidcConfiguration };
    const made = await session.apps.createApplication(request, { orgId });
    const { clientId: id, clientSecret: secret } = present(made.oidcConfiguration);
    const parts = { id, secret: conceal(secret) };
    const stored = plan.isConfidential(app) ? await storeIssued(session, app, parts, id) : {};
    const ids = { appId: made.applicationId, projectId, orgId };
    await requireServed(session.zitadel, ids);
    return { ...stored, ids, now: { status: { clientId: id } } };
  },

  delete: ({ zitadel }, ids) => deleteApp(zitadel, ids),

  steps: {
    async issueClientSecret(session, app, { ids, item: id }) {
      const stored = await readSecrets(session, app);
      // An earlier try of this very step has stored one, or someone has put the right one there.
      if (plan.clientSecretIn(stored, { clientId: id, origin: app.status?.origin })) {
        const seen = { found: foundIn(ids, await appOf(session, ids)), origin: app.status?.origin };
        if ((await clientSecretVerdict(session, stored, seen)) !== 'refused') throw superseded();
      }
      // A new secret ends the one before, so after someone else's write in between, the last word must be a new one too.
      return retryOnConflict(async () => {
        const secrets = await readSecrets(session, app);
        requireWritable(secrets);
        return writeSecret(session, secrets, { id, secret: await newClientSecret(session.zitadel, ids) }, id);
      });
    },

    async writeClientCredentials(session, app, { item: id, status }) {
      const secrets = await readSecrets(session, app, status?.secret);
      const secret = plan.clientSecretIn(secrets, { clientId: id });
      if (hasClientSecret(app) && !secret) throw superseded();
      return writeSecret(session, secrets, { id, secret }, id);
    },

    removeClientCredentials: (session, app) => withdrawKeys(session, app),

    renameOIDCApp: ({ zitadel }, { metadata }, { ids }) => renameApp(zitadel, ids, metadata.name),

    updateOIDCApp: (session, app, { ids }) =>
      updateApp(session, ids, (current) => plan.appSettings(app, current)),
  },
});
