import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { SECRET } from '../../../../src/api/builtin.ts';
import { ADOPT, DELETION_POLICY } from '../../../../src/api/kind.ts';
import { EXTERNAL_NAME } from '../../../../src/api/provider/kinds.ts';
import {
  ORG,
  ORG_DOMAIN,
  ORG_METADATA,
  ORGANIZATION,
  ORGANIZATION_DOMAIN,
  ORGANIZATION_METADATA,
} from '../../../../src/api/provider/objects/organizations.ts';
import { RENAME_USERS } from '../../../../src/api/zitadel/kinds.ts';
import { unique } from '../../../support/cluster.ts';
import { eventually } from '../../../support/eventually.ts';
import {
  admin,
  asOwner,
  expectAllowed,
  inOrg,
  newAccount,
  newOrg,
  newProject,
  ownersTeam,
} from '../accounts.ts';
import { life } from '../life.ts';
import { Team, asAdmin, credentialsOf, kube, writesDuring, type Resource } from '../world.ts';

// Zitadel still shows a deleted organization, with no state.
const REMOVED = 0;
const owner = asOwner();
const newDomain = () => `${unique('shop')}.example.com`;
const owning = (id: string) => ({ metadata: { annotations: { [EXTERNAL_NAME]: id, [ADOPT]: 'true' } } });
const wantedBy = async (resource: Resource) => (await resource.object()).spec.forProvider;
const domainsOf = async (orgId: string) => (await inOrg(orgId).listOrgDomains({})).result;
const namesOf = async (orgId: string) => (await domainsOf(orgId)).map(({ domainName }) => domainName);
const primaryOf = async (id: string) => (await admin().getOrgByID({ id })).org!.primaryDomain;

const organization = () => ({
  changes: [{ name: unique('Renamed') }],
  fixed: { orgId: '4711' },
  async works(resource: Resource) {
    const { org } = await admin().getOrgByID({ id: await resource.id() });
    expect(org).toMatchObject({ name: (await wantedBy(resource)).name, state: 1 });
    expect(await resource.held()).toMatchObject({
      primaryDomain: org!.primaryDomain,
      state: 'ORG_STATE_ACTIVE',
    });
  },
  gone: async ({ id }: any) => expect((await admin().getOrgByID({ id })).org!.state).toBe(REMOVED),
});

life(ORGANIZATION, async () => ({ ...organization(), spec: { name: unique('Acme') } }), { recorded: true });

life(ORG, async () => ({
  ...organization(),
  spec: { name: unique('Acme'), isDefault: false },
  unchanged: { isDefault: 'It changes the instance, and has a test of its own.' },
}));

test('an Organization gets the ID and the first administrators that it asks for', async () => {
  const [team, orgId] = [await Team.with(), unique('chosen')];
  const { userId, token } = await newAccount(await newOrg());
  const made = await team.make(ORGANIZATION, { name: unique('Acme'), orgId, admins: [{ userId }] });
  expect(await made.id()).toBe(orgId);
  await expectAllowed(() => inOrg(orgId, { token }).setOrgMetadata({ key: 'k', value: Buffer.from('v') }));

  const twin = await team.put(ORG, { name: unique('Other'), orgId });
  expect(await writesDuring(() => twin.until({ reason: 'AlreadyExists' }))).toEqual([]);
});

test('an Organization waits while it holds what was made by hand, and says when it is deactivated', async () => {
  const [team, other] = [await Team.with(), await newOrg()];
  const resource = await team.make(ORGANIZATION, { name: unique('Acme') });
  const orgId = await resource.id();
  const [{ userId }, projectId] = [await newAccount(orgId), await newProject(other)];
  await newProject(orgId);
  await inOrg(other).addProjectGrant({ projectId, grantedOrgId: orgId });
  await inOrg(orgId).deactivateOrg({});
  expect((await resource.until({ reason: 'Unusable' })).message).toContain('deactivated');

  await kube.delete(ORGANIZATION, resource.name);
  await eventually(async () =>
    expect((await resource.plan('remove')).problems?.[0]?.message).toMatch(
      new RegExp(`holds project project-.*, the grant of project project-.*, user ${userId}\\.`),
    ),
  );
  await (await resource.annotate({ [DELETION_POLICY]: 'delete' })).until({ state: 'Removed' });
  expect((await admin().getOrgByID({ id: orgId })).org!.state).toBe(REMOVED);
});

test("an Organization that its ProviderConfig's account is in is renamed by that owner, and stays", async () => {
  const { team, orgId } = await ownersTeam();
  const name = unique('Ours');
  const resource = await team.make(ORG, { name }, owning(orgId));
  expect(await resource.remove()).toEqual([]);
  expect((await admin().getOrgByID({ id: orgId })).org).toMatchObject({ name, state: 1 });
});

test("the instance's default organization is set by an Org, and stays, as Zitadel's own does", async () => {
  const first = (await admin().getDefaultOrg({})).org!;
  const { userId, token } = await newAccount(await newOrg());
  await admin().addIAMMember({ userId, roles: ['IAM_OWNER'] });
  await expectAllowed(() => admin({ token }).getDefaultOrg({}));
  const team = await Team.with(credentialsOf(asAdmin({ token })));
  try {
    const resource = await team.make(ORG, { name: unique('Default'), isDefault: true });
    const id = await resource.id();
    expect((await admin().getDefaultOrg({})).org!.id).toBe(id);
    expect(await writesDuring(async () => (await resource.edit({ isDefault: false })).ready())).toEqual([]);
    expect(await resource.remove()).toEqual([]);

    const own = await team.make(ORGANIZATION, { name: first.name }, owning(first.id));
    expect(await (await own.annotate({ [DELETION_POLICY]: 'delete' })).remove()).toEqual([]);
  } finally {
    await admin().setDefaultOrg({ orgId: first.id });
  }
});

life(
  ORGANIZATION_DOMAIN,
  async () => {
    const [organizationId, domain] = [owner.home(), newDomain()];
    return {
      spec: {
        organizationId,
        domain: domain.toUpperCase(),
        validationType: 'DOMAIN_VALIDATION_TYPE_DNS',
        verify: true,
      },
      unchanged: { verify: 'Zitadel has verified it, which cannot be undone.' },
      fixed: { domain: newDomain() },
      works: async () =>
        expect(await domainsOf(organizationId)).toContainEqual(
          expect.objectContaining({ domainName: domain, isVerified: true }),
        ),
      gone: async () => expect(await namesOf(organizationId)).not.toContain(domain),
    };
  },
  { as: owner.as },
);

life(
  ORG_DOMAIN,
  async () => {
    const [orgId, name] = [owner.home(), newDomain()];
    const generated = await primaryOf(orgId);
    return {
      spec: { name, isPrimary: true },
      changes: [{ isPrimary: false }, { isPrimary: true }],
      fixed: { name: newDomain() },
      works: async (resource) =>
        expect(await primaryOf(orgId)).toBe((await wantedBy(resource)).isPrimary ? name : generated),
      gone: async () => expect(await namesOf(orgId)).toEqual([generated]),
    };
  },
  { recorded: true, as: owner.as },
);

test("a Domain renames another organization's user only with consent, and waits for one that is taken", async () => {
  const [team, orgId, other, name] = [await Team.with(), await newOrg(), await newOrg(), newDomain()];
  const { userId } = await newAccount(other, `robot@${name}`);
  const resource = await team.put(ORG_DOMAIN, { orgId, name });
  await eventually(async () =>
    expect((await resource.plan()).problems).toMatchObject([
      { reason: 'WouldRenameUsers', message: expect.stringContaining(userId) },
    ]),
  );
  await (await resource.annotate({ [RENAME_USERS]: name })).ready();

  const rival = await team.put(ORGANIZATION_DOMAIN, { organizationId: other, domain: name });
  await rival.until({ reason: 'Conflict' });
  await resource.remove();
  await rival.ready();
});

test('a Domain that needs a proof gives its token, and is not Ready before Zitadel has found that', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const [team, orgId] = [await Team.with(), await newOrg()];
    await admin().addCustomDomainPolicy({ orgId, validateOrgDomains: true });
    const domain = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const spec = { organizationId: orgId, domain, validationType: 'DOMAIN_VALIDATION_TYPE_HTTP' };
    const resource = await team.put(ORGANIZATION_DOMAIN, spec);
    await eventually(async () =>
      expect((await resource.pass()).message).toContain(`https://${domain}/.well-known/`),
    );
    const { validation_token: token } = await resource.secret();
    expect(token).toMatch(/^\w{16,}$/);
    expect(JSON.stringify(await resource.object())).not.toContain(token);
    expect(await writesDuring(() => resource.until({ reason: 'Unusable' }))).toEqual([]);

    await kube.delete(SECRET, resource.name);
    await resource.until({ reason: 'Unusable' });
    expect([token, undefined]).not.toContain((await resource.secret()).validation_token);

    await (await resource.edit({ verify: true })).until({ state: 'Waiting', reason: 'DomainNotVerified' });
    expect(await resource.remove()).toEqual(['delete']);
  } finally {
    server.close();
  }
});

for (const kind of [ORGANIZATION_METADATA, ORG_METADATA]) {
  const valueOf = async () =>
    (await inOrg(owner.home()).getOrgMetadata({ key: 'tier' })).metadata!.value.toString();
  life(
    kind,
    async () => ({
      spec: {
        ...(kind === ORGANIZATION_METADATA && { organizationId: owner.home() }),
        key: 'tier',
        value: 'gold',
      },
      changes: [{ value: 'größer: {"seats": 5}' }],
      fixed: { key: 'plan' },
      works: async (resource) => expect(await valueOf()).toBe((await wantedBy(resource)).value),
      gone: () => expect(valueOf()).rejects.toThrow('NOT_FOUND'),
    }),
    { recorded: kind === ORG_METADATA, as: owner.as },
  );
}

test('Metadata with one key is two things in two organizations, and one thing to its twin kind', async () => {
  const [team, orgId, other] = [await Team.with(), await newOrg(), await newOrg()];
  await team.make(ORG_METADATA, { orgId, key: 'tier', value: 'gold' });
  await team.make(ORG_METADATA, { orgId: other, key: 'tier', value: 'tin' });
  const twin = await team.put(ORGANIZATION_METADATA, { organizationId: orgId, key: 'tier', value: 'lead' });
  expect(await writesDuring(() => twin.until({ reason: 'AlreadyExists' }))).toEqual([]);
});
