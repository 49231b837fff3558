import {
  ADDRESS,
  choice,
  count,
  flag,
  id,
  items,
  ORGANIZATIONS,
  orgId,
  set,
  text,
  USERS,
} from '../fields.ts';
import { managedKind, type ManagedKind } from '../managed-kind.ts';

const organization = {
  noun: 'organization',
  fields: {
    orgId: text('The ID that it is to have. If left out, one is made up.', { fixed: true, filledIn: true }),
    name: text('Unique in the instance. Its generated domain follows the name.', { required: true }),
    admins: items(
      'Its first administrators. To change them later, use the Member of org.',
      {
        userId: id('A user who exists already, and so is in another organization.', USERS),
        roles: set('ORG_OWNER if left out.'),
      },
      { atCreation: true },
    ),
  },
  reports: {
    primaryDomain: text("The domain that its users' login names end in."),
    state: text('ORG_STATE_ACTIVE or ORG_STATE_INACTIVE.'),
  },
  importName: ['id' as const],
};

export const ORGANIZATION = managedKind('Organization.org', {
  ...organization,
  description: 'An organization: a tenant with its own users, projects and policies.',
});

export const ORG = managedKind('Org.org', {
  ...organization,
  description: 'An Organization that can also be made the default one.',
  fields: {
    ...organization.fields,
    isDefault: flag('True makes it the organization of logins that name none. False changes nothing.', {
      filledIn: true,
    }),
  },
});

const organizationId = id('Its organization.', ORGANIZATIONS, ADDRESS);
const domainName = text('Such as example.com. Only one organization can have it verified.', {
  ...ADDRESS,
  canonical: (name) => name.trim().toLowerCase(),
});
const isVerified = flag('Whether Zitadel takes the organization for its owner.');

export const ORGANIZATION_DOMAIN = managedKind('Domain.organization', {
  description:
    'A domain of an organization, with the proof of ownership that a domain policy may ask for. By default Zitadel asks for none.',
  noun: 'domain',
  fields: {
    organizationId,
    domain: domainName,
    validationType: choice(
      'Where the token is to be published, if a proof is asked for.',
      ['DOMAIN_VALIDATION_TYPE_UNSPECIFIED', 'DOMAIN_VALIDATION_TYPE_HTTP', 'DOMAIN_VALIDATION_TYPE_DNS'],
      { atCreation: true },
    ),
    verify: flag('True has Zitadel look for the token until it finds it. False changes nothing.', {
      filledIn: true,
    }),
  },
  reports: {
    isPrimary: flag("Whether its users' login names end in it."),
    isVerified,
    validationUrl: text('Where Zitadel looks for the token, until the domain is verified.'),
  },
  nameField: 'domain',
  externalName: '{domain}',
  importName: ['organizationId', 'domain'],
  details: { validation_token: 'the token to publish, if a proof is asked for.' },
});

export const ORG_DOMAIN = managedKind('Domain.zitadel', {
  description: 'A domain of an organization, which can be made its primary one.',
  noun: 'domain',
  fields: {
    orgId,
    name: domainName,
    isPrimary: flag("Its users' login names end in it. False gives that place back to the generated domain."),
  },
  reports: {
    isVerified,
    validationType: count('The proof of ownership that was asked for: 0 for none, 1 for HTTP, 2 for DNS.'),
  },
  externalName: '{name}',
  importName: ['name', 'orgId'],
});

const entry = {
  key: text('Unique in its organization.', ADDRESS),
  value: text('Plain text, and not empty.', { required: true }),
};
const metadata = {
  description: 'A key and its value on an organization.',
  noun: 'organization metadata',
  nameField: 'key' as const,
  externalName: '{key}',
};

export const ORGANIZATION_METADATA = managedKind('Metadata.organization', {
  ...metadata,
  plural: 'metadata',
  fields: { organizationId, ...entry },
  importName: ['organizationId', 'key'],
});

export const ORG_METADATA = managedKind('Metadata.org', {
  ...metadata,
  plural: 'metadata',
  fields: { orgId, ...entry },
  importName: ['key', 'orgId'],
});

export const kinds: ManagedKind[] = [
  ORGANIZATION,
  ORG,
  ORGANIZATION_DOMAIN,
  ORG_DOMAIN,
  ORGANIZATION_METADATA,
  ORG_METADATA,
];
