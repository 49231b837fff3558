import { OrgState, orgStateToJSON, type Org } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { OrganizationFieldName } from '@zitadel/node/dist/api/generated/zitadel/org/v2/query.js';
import type { ValuesOf } from '../../../api/provider/fields.ts';
import {
  ORG,
  ORG_METADATA,
  ORGANIZATION,
  ORGANIZATION_METADATA,
} from '../../../api/provider/objects/organizations.ts';
import { hasReason } from '../../kube/errors.ts';
import { unlessGone } from '../errors.ts';
import { grantedProjectsOf, organizationNamed, usersWhere } from '../in-organization.ts';
import { ownProjectOfZitadel } from '../in-project.ts';
import { listed } from '../paging.ts';
import type { Service, Zitadel } from '../zitadel.ts';
import { serve, type Calls, type Content, type Served } from './calls.ts';
import { calls as domains } from './domains.ts';
import { accountOf, admin, management, organizationOf, unlessDeleted, unlessGoneFrom } from './services.ts';

const OF_ORGANIZATION = 2;

const organizations = (zitadel: Zitadel): Service<typeof OrganizationServiceDefinition> =>
  zitadel.service(OrganizationServiceDefinition);

/** An organization's own administrators may read it only from within. */
const read = (zitadel: Zitadel, orgId: string): Promise<Org | undefined> =>
  organizationOf(zitadel, orgId).catch(async (error: unknown) => {
    if (!hasReason(error, 'ZitadelPermissionDenied')) throw error;
    const { org } = await management(zitadel).getMyOrg({}, { orgId });
    return unlessDeleted(org);
  });

async function isDefault(zitadel: Zitadel, id: string): Promise<boolean> {
  const { result } = await organizations(zitadel).listOrganizations({ queries: [{ defaultQuery: {} }] });
  return result.some((org) => org.id === id);
}

async function contents(zitadel: Zitadel, { id: orgId }: { id: string }): Promise<Content[]> {
  const users = await usersWhere(zitadel, { organizationIdQuery: { organizationId: orgId } });
  const projects = await listed((query) => management(zitadel).listProjects({ query }, { orgId }));
  const granted = await grantedProjectsOf(zitadel, { orgId });
  const providers = await listed((query) => management(zitadel).listProviders({ query }, { orgId }));
  return [
    ...users.map(({ userId }) => ({ id: userId, title: `user ${userId}` })),
    ...projects.map(({ id, name }) => ({ id, title: `project ${name}` })),
    ...granted.map(({ grantId, projectName }) => ({
      id: grantId,
      title: `the grant of project ${projectName}`,
    })),
    ...providers
      .filter(({ owner }) => owner === OF_ORGANIZATION)
      .map(({ id, name }) => ({ id, title: `identity provider ${name}` })),
  ];
}

type Organization = ValuesOf<typeof ORGANIZATION.fields> & ValuesOf<typeof ORGANIZATION.reports>;

const organization = {
  choosesId: 'orgId',
  unique: true,
  async get(zitadel, { id }) {
    const org = await read(zitadel, id);
    if (!org) return undefined;
    const inactive = org.state === OrgState.ORG_STATE_INACTIVE;
    return {
      values: {
        orgId: id,
        name: org.name,
        primaryDomain: org.primaryDomain,
        state: orgStateToJSON(org.state),
      },
      trouble: inactive ? 'It was deactivated. Reactivate it in Zitadel.' : undefined,
    };
  },
  similar: async (zitadel, { name }) => [(await organizationNamed(zitadel, name)) ?? []].flat(),
  async create(zitadel, { id, name, admins }) {
    await organizations(zitadel).addOrganization({ orgId: id, name, admins });
  },
  async update(zitadel, { id, name }) {
    await management(zitadel).updateOrg({ name }, { orgId: id });
  },
  delete: (zitadel, { id }) => admin(zitadel).removeOrg({ orgId: id }),
  contents,
  async indispensable(zitadel, { id: orgId }) {
    if (orgId === (await accountOf(zitadel)).orgId) return 'the account of its ProviderConfig is in it';
    if (await isDefault(zitadel, orgId)) return 'it is the default one';
    const own = { id: await ownProjectOfZitadel(zitadel) };
    const isHome = await unlessGone(management(zitadel).getProjectByID(own, { orgId }));
    return isHome && "Zitadel's own project is in it";
  },
} satisfies Calls<Organization>;

const org = serve(ORG, {
  ...organization,
  async get(zitadel, at) {
    const found = await organization.get(zitadel, at);
    return found && { ...found, values: { ...found.values, isDefault: await isDefault(zitadel, at.id) } };
  },
  async update(zitadel, wanted, { changed }) {
    if (changed.includes('name')) await organization.update(zitadel, wanted);
    if (changed.includes('isDefault') && wanted.isDefault)
      await admin(zitadel).setDefaultOrg({ orgId: wanted.id });
  },
});

async function allOrganizations(zitadel: Zitadel): Promise<{ id: string }[]> {
  const sortingColumn = OrganizationFieldName.ORGANIZATION_FIELD_NAME_NAME;
  const all = await listed((query) => organizations(zitadel).listOrganizations({ query, sortingColumn }));
  return all.map(({ id }) => ({ id }));
}

type Entry = { orgId?: string; organizationId?: string; key?: string; value?: string };

/** `owner` is what the kind calls its organization. */
function metadata(owner: 'orgId' | 'organizationId'): Calls<Entry> {
  async function set(zitadel: Zitadel, { [owner]: orgId, key, value = '' }: Entry): Promise<void> {
    await management(zitadel).setOrgMetadata({ key, value: Buffer.from(value) }, { orgId });
  }
  return {
    async get(zitadel, { [owner]: orgId, key }) {
      const reply = await unlessGoneFrom(
        zitadel,
        { orgId },
        management(zitadel).getOrgMetadata({ key }, { orgId }),
      );
      return reply?.metadata && { values: { [owner]: orgId, key, value: reply.metadata.value.toString() } };
    },
    create: set,
    update: set,
    delete: (zitadel, { [owner]: orgId, key }) => management(zitadel).removeOrgMetadata({ key }, { orgId }),
  };
}

async function allMetadata(zitadel: Zitadel, { orgId }: Entry): Promise<Entry[]> {
  const all = await listed((query) => management(zitadel).listOrgMetadata({ query }, { orgId }));
  return all.map(({ key }) => ({ orgId, key }));
}

export const calls: Served[] = [
  serve(ORGANIZATION, { ...organization, list: { all: allOrganizations } }),
  org,
  ...domains,
  serve(ORGANIZATION_METADATA, metadata('organizationId') as Calls<Omit<Entry, 'orgId'>>),
  serve(ORG_METADATA, { ...metadata('orgId'), list: { in: 'orgId', all: allMetadata } } as Calls<
    Omit<Entry, 'organizationId'>
  >),
];
