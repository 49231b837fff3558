// One policy's reads and writes, in Zitadel's JSON. Without an organization, it is the instance's.
import type { Values } from '../../../api/provider/fields.ts';
import type { PolicyName } from '../../../api/provider/objects/policies.ts';
import { unlessUnchanged } from '../errors.ts';
import type { Zitadel } from '../zitadel.ts';
import { inEither, inInstance, inOrganization } from './by-name.ts';
import { present } from './services.ts';

/** The errors by which the instance's and an organization's say that an update has nothing to change. */
const UNCHANGED: Record<PolicyName, string[]> = {
  DomainPolicy: ['INSTANCE-pl9fN', 'ORG-3M9ds'],
  LabelPolicy: ['INSTANCE-28fHe', 'Org-8nfSr'],
  LockoutPolicy: ['INSTANCE-0psjF', 'ORG-0JFSr'],
  LoginPolicy: ['INSTANCE-5M9vdd', 'Org-5M9vdd'],
  NotificationPolicy: ['INSTANCE-29x02n', 'Org-ioqnxz'],
  PasswordAgePolicy: ['INSTANCE-180sf', 'Org-dsgjR'],
  PasswordComplexityPolicy: ['INSTANCE-9jlsf', 'Org-DAs21'],
  PrivacyPolicy: ['INSTANCE-9jJfs', 'Org-4N9fs'],
};

/** The one in force. An organization that has none gets the instance's, with `isDefault`. */
export const getPolicy = async (zitadel: Zitadel, name: PolicyName, orgId?: string): Promise<Values> =>
  present((await inEither(zitadel, `get${name}`, {}, orgId)).policy) as Values;

// Only the instance's administrators may write an organization's domain policy, so those calls are theirs.

export const addPolicy = (
  zitadel: Zitadel,
  name: PolicyName,
  json: object,
  orgId?: string,
): Promise<unknown> =>
  name === 'DomainPolicy'
    ? inInstance(zitadel, 'addCustomDomainPolicy', { ...json, orgId })
    : inOrganization(zitadel, `addCustom${name}`, json, orgId);

/** Zitadel zeroes what `json` leaves out. */
export function updatePolicy(
  zitadel: Zitadel,
  name: PolicyName,
  json: object,
  orgId?: string,
): Promise<void> {
  const update = !orgId
    ? inInstance(zitadel, `update${name}`, json)
    : name === 'DomainPolicy'
      ? inInstance(zitadel, 'updateCustomDomainPolicy', { ...json, orgId })
      : inOrganization(zitadel, `updateCustom${name}`, json, orgId);
  return unlessUnchanged(update, UNCHANGED[name]);
}

export const resetPolicy = (zitadel: Zitadel, name: PolicyName, orgId?: string): Promise<unknown> =>
  name === 'DomainPolicy'
    ? inInstance(zitadel, 'resetCustomDomainPolicyToDefault', { orgId })
    : inOrganization(zitadel, `reset${name}ToDefault`, {}, orgId);
