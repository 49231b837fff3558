import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { change, found, invalidArgument, notFound } from '../errors.ts';
import { newId, newRow } from '../model.ts';
import { implement, type Method } from '../rpc.ts';
import { APPS, type App } from '../tenant-model.ts';
import { requireFreeName, writableApp } from './apps.ts';
import { parentProject } from './projects.ts';

/** The sandbox calls nothing outside, so only a loopback URL is fetched. */
async function metadataOf({
  metadataXml,
  metadataUrl: url = '',
}: {
  metadataXml?: Buffer;
  metadataUrl?: string;
}): Promise<App['saml']> {
  const isNear = URL.canParse(url) && new URL(url).hostname === '127.0.0.1';
  const xml = isNear
    ? await fetch(url, { redirect: 'error' }).then(
        (reply) => reply.text(),
        () => '',
      )
    : String(metadataXml);
  if (!xml.includes('EntityDescriptor')) throw invalidArgument('', 'SAML metadata is missing or malformed');
  return { xml, url };
}

export const samlAppMethods: Method[] = [
  ...implement(ManagementServiceDefinition, {
    async addSAMLApp({ projectId, name, loginVersion, ...source }, call) {
      parentProject(call, 'project.app.write', projectId);
      const app = {
        ...newRow(),
        projectId,
        name,
        clientId: newId(),
        config: { loginVersion },
        saml: await metadataOf(source),
      };
      call.store.transact(() => {
        requireFreeName(call, app, name);
        call.store.rows(APPS).push(app);
      });
      return { appId: app.id };
    },

    async updateSAMLAppConfig({ projectId, appId: applicationId, loginVersion, ...source }, call) {
      const app = (): App => writableApp(call, { projectId, applicationId }, 'COMMAND-2n8uU');
      app();
      const saml = await metadataOf(source);
      call.store.transact(() => change(app(), { saml, config: { loginVersion } }, 'COMMAND-1m88i'));
      return {};
    },
  }),

  // Only for what the first version of the API does not show.
  ...implement(ApplicationServiceDefinition, {
    getApplication({ applicationId }, call) {
      const app = call.store.lagging(APPS).find(({ id }) => id === applicationId);
      const { projectId, name, saml } = found(app, notFound('QUERY-pCP8P', "Application doesn't exist"));
      parentProject(call, 'project.app.read', projectId);
      return { application: { applicationId, name, samlConfiguration: saml && { metadataUrl: saml.url } } };
    },
  }),
];
