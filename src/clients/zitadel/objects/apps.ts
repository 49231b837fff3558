import { APIConfig, OIDCConfig } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { CreateApplicationRequest } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import {
  AddSAMLAppRequest,
  UpdateAPIAppConfigRequest,
  UpdateOIDCAppConfigRequest,
  UpdateSAMLAppConfigRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrgState } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import { ProjectState } from '@zitadel/node/dist/api/generated/zitadel/project.js';
import { stall } from '../../../api/problem.ts';
import type { Values, ValuesOf } from '../../../api/provider/fields.ts';
import { API_APP, OIDC_APP, SAML_APP } from '../../../api/provider/objects/apps.ts';
import { addressOf, applications, clearing, newClientSecret, requireServed } from '../apps.ts';
import type { InProject } from '../in-project.ts';
import { tryClientSecret, type Verdict } from '../verdicts.ts';
import type { Zitadel } from '../zitadel.ts';
import { appAt, appCalls, loginVersionJson } from './any-app.ts';
import { serve, type At, type Details, type Made, type Served } from './calls.ts';
import { fromMessage, toJson, toMessage } from './messages.ts';
import { management, present } from './services.ts';

/** Zitadel cannot empty the list of origins, and refuses an empty text there. No browser has this one. */
const NO_ORIGIN = 'https://none.invalid';

const client = {
  choosesId: true,
  issues: ({ authMethodType = 'BASIC' }: { authMethodType?: string }) =>
    /(BASIC|POST)$/.test(authMethodType) ? ['client_secret'] : [],
  reissue: async (zitadel: Zitadel, at: At<InProject>) => ({
    client_secret: await newClientSecret(zitadel, appAt(at)),
  }),
} as const;

async function createClient(
  zitadel: Zitadel,
  wanted: At<InProject & { name?: string }>,
  configuration: Values,
): Promise<Made> {
  const request = CreateApplicationRequest.fromJSON({
    ...addressOf(appAt(wanted)),
    name: wanted.name?.trim(),
    ...configuration,
  });
  const made = await applications(zitadel).createApplication(request, wanted);
  await requireServed(zitadel, appAt(wanted));
  const { clientId, clientSecret } = present(made.oidcConfiguration ?? made.apiConfiguration);
  return { details: { client_id: clientId, client_secret: clientSecret } };
}

const verdictOn = (
  { endpoint }: Zitadel,
  { client_id = '', client_secret = '' }: Details,
): Promise<Verdict> => tryClientSecret(endpoint, client_id, client_secret);

const oidc = serve(OIDC_APP, {
  ...client,
  ...appCalls<ValuesOf<typeof OIDC_APP.fields>, 'oidcConfig'>({
    config: 'oidcConfig',
    read(config) {
      const values = fromMessage(OIDCConfig, { ...OIDC_APP.fields, ...OIDC_APP.reports }, config);
      const additionalOrigins = config.additionalOrigins.filter((origin) => origin !== NO_ORIGIN);
      return { values: { ...values, additionalOrigins }, details: { client_id: config.clientId } };
    },
    async configure(zitadel, wanted, { found }) {
      const more = { appId: wanted.id, ...loginVersionJson(wanted) };
      const request = toMessage(UpdateOIDCAppConfigRequest, OIDC_APP.fields, wanted, more);
      for (const field of ['redirectUris', 'postLogoutRedirectUris'] as const)
        if (found.values[field]?.length) request[field] = clearing(request[field]);
      if (found.values.additionalOrigins?.length && request.additionalOrigins.length === 0)
        request.additionalOrigins = [NO_ORIGIN];
      await management(zitadel).updateOIDCAppConfig(request, wanted);
    },
  }),
  create: (zitadel, wanted) =>
    createClient(zitadel, wanted, {
      oidcConfiguration: {
        ...toJson(OIDC_APP.fields, wanted),
        ...loginVersionJson(wanted),
        applicationType: wanted.appType,
        developmentMode: wanted.devMode,
      },
    }),
  accepts: async (zitadel, _at, stored) => (await verdictOn(zitadel, stored)) !== 'refused',
});

async function isActive(zitadel: Zitadel, { orgId, projectId }: InProject): Promise<boolean> {
  const { project } = await management(zitadel).getProjectByID({ id: projectId }, { orgId });
  const { org } = await management(zitadel).getMyOrg({}, { orgId });
  return project?.state === ProjectState.PROJECT_STATE_ACTIVE && org?.state === OrgState.ORG_STATE_ACTIVE;
}

const api = serve(API_APP, {
  ...client,
  ...appCalls<ValuesOf<typeof API_APP.fields>, 'apiConfig'>({
    config: 'apiConfig',
    read: (config) => ({
      values: fromMessage(APIConfig, API_APP.fields, config),
      details: { client_id: config.clientId },
    }),
    async configure(zitadel, wanted) {
      const request = toMessage(UpdateAPIAppConfigRequest, API_APP.fields, wanted, { appId: wanted.id });
      await management(zitadel).updateAPIAppConfig(request, wanted);
    },
  }),
  create: (zitadel, wanted) =>
    createClient(zitadel, wanted, { apiConfiguration: toJson(API_APP.fields, wanted) }),
  // Zitadel turns down an API's wrong secret and its deactivated project alike, and either may just have changed.
  accepts: async (zitadel, at, stored) =>
    (await verdictOn(zitadel, stored)) === 'accepted' ||
    !(await isActive(zitadel, at)) ||
    (await verdictOn(zitadel, stored)) === 'accepted',
});

type Saml = ValuesOf<typeof SAML_APP.fields>;

function requireOneSource(...sources: unknown[]): void {
  if (sources.filter(Boolean).length === 1) return;
  throw stall(
    'InvalidSpec',
    'A SAML app needs exactly one of forProvider.metadataXmlSecretRef and forProvider.metadataUrl. Correct it.',
  );
}

const samlJson = ({ metadataUrl, metadataXml = '', ...app }: At<Saml>): Values => ({
  ...(metadataUrl ? { metadataUrl } : { metadataXml: Buffer.from(metadataXml).toString('base64') }),
  ...loginVersionJson(app),
  appId: app.id,
  projectId: app.projectId,
  name: app.name?.trim(),
});

const saml = serve(SAML_APP, {
  ...appCalls<Saml, 'samlConfig'>({
    config: 'samlConfig',
    async read({ metadataXml }, zitadel, at) {
      // Only the second version of the API shows the URL.
      const { application } = await applications(zitadel).getApplication(addressOf(at), at);
      return {
        values: {
          // Without its last line break, as the text of a Secret is read.
          metadataXml: metadataXml?.toString().replace(/\r?\n$/, ''),
          metadataUrl: application?.samlConfiguration?.metadataUrl,
        },
      };
    },
    async configure(zitadel, wanted, { changed, written = {} }) {
      if (written.metadataUrl) requireOneSource(written.metadataUrl, written.metadataXmlSecretRef);
      const metadataUrl = changed.includes('metadataXml') ? '' : wanted.metadataUrl;
      const request = UpdateSAMLAppConfigRequest.fromJSON(samlJson({ ...wanted, metadataUrl }));
      await management(zitadel).updateSAMLAppConfig(request, wanted);
    },
  }),
  async create(zitadel, wanted) {
    requireOneSource(wanted.metadataUrl, wanted.metadataXml);
    const { appId: id } = await management(zitadel).addSAMLApp(
      AddSAMLAppRequest.fromJSON(samlJson(wanted)),
      wanted,
    );
    await requireServed(zitadel, appAt({ ...wanted, id }));
    return { id };
  },
});

export const calls: Served[] = [oidc, api, saml];
