import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import type { SetHumanEmail } from '@zitadel/node/dist/api/generated/zitadel/user/v2/email.js';
import type { SetHumanPhone } from '@zitadel/node/dist/api/generated/zitadel/user/v2/phone.js';
import {
  UserServiceDefinition,
  type CreateUserRequest_Human,
} from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { change, failedPrecondition, found, notFound, requireLengths, unimplemented } from '../errors.ts';
import { sendMail } from '../mail.ts';
import { newId, newRow, USERS, type Human } from '../model.ts';
import { detailsOf } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { storePassword } from './passwords.ts';
import { servedProviders } from './smtp-providers.ts';
import { requireFreeName, userInOrg, userWithId } from './users.ts';

/** Gives the code. The mail follows the call, whose outcome does not depend on it. */
function setEmail(
  { store }: Call,
  human: Human,
  { email, isVerified = false, returnCode }: SetHumanEmail,
): string {
  const [code, isNew] = [newId().slice(-6), email !== human.email];
  Object.assign(human, { email, verified: isVerified || (!isNew && human.verified) });
  const provider = servedProviders(store).find(({ active }) => active);
  if (provider && isNew && !isVerified && !returnCode) {
    sendMail(provider.served, email, 'Verify email', `Verify this address with the code ${code}.`).catch(
      (error: Error) => console.error(`Cannot send a verification mail: ${error.message}`),
    );
  }
  return code;
}

function setPhone(human: Human, { phone, isVerified = false }: SetHumanPhone): void {
  const wasVerified = phone === human.phone?.phone && human.phone.isVerified;
  human.phone = phone ? { phone, isVerified: isVerified || wasVerified } : undefined;
}

/** Of what a person can bring along, hashes, links and authenticators are dropped. */
function addPerson(
  call: Call,
  { orgId, userId, username }: { orgId: string; userId?: string; username?: string },
  {
    profile,
    email,
    phone,
    password,
    metadata,
  }: Pick<CreateUserRequest_Human, 'profile' | 'email' | 'phone' | 'password' | 'metadata'>,
): { id: string; emailCode?: string } {
  const { givenName = '', familyName = '', displayName } = profile ?? {};
  requireLengths({ GivenName: givenName, FamilyName: familyName, Email: email?.email });
  permit(call, 'user.write', { orgId });
  if (userId && userWithId(call, userId))
    throw failedPrecondition('COMMAND-7yiox1isql', 'User already exists');
  const names = { givenName, familyName, displayName: displayName || `${givenName} ${familyName}` };
  const human = {
    ...profile,
    ...names,
    email: '',
    verified: false,
    passwordChangeRequired: password?.changeRequired,
  };
  const entries = metadata.map(({ key, value }) => [key, value.toString('base64')] as const);
  const user = {
    ...newRow(userId),
    orgId,
    username: (username || email?.email) ?? '',
    human,
    metadata: Object.fromEntries(entries),
  };
  requireFreeName(call, user.username);
  call.store.rows(USERS).push(user);
  if (password) storePassword(call.store, user.id, password.password);
  if (phone) setPhone(human, phone);
  const code = email && setEmail(call, human, email);
  return { id: user.id, emailCode: email?.returnCode && code };
}

function writablePerson(call: Call, userId: string, errorId: string): Human {
  const user = userWithId(call, userId);
  const human = found(user?.human, notFound(errorId, 'User not found'));
  permit(call, 'user.write', { orgId: user?.orgId });
  return human;
}

export const peopleMethods: Method[] = [
  ...implement(UserServiceDefinition, {
    addHumanUser(request, call) {
      const orgId = request.organization?.orgId || call.orgId;
      const { id: userId, emailCode } = addPerson(call, { ...request, orgId }, request);
      return { userId, emailCode, details: detailsOf(orgId) };
    },

    createUser({ organizationId: orgId, human, ...names }, call) {
      if (!human) throw unimplemented('', 'The Zitadel stand-in makes machines only by AddMachineUser');
      return addPerson(call, { ...names, orgId }, human);
    },

    setEmail({ userId, email, isVerified: verified = false }, call) {
      Object.assign(writablePerson(call, userId, 'COMMAND-uz0Uu'), { email, verified });
      return { details: detailsOf(userWithId(call, userId)?.orgId ?? '') };
    },

    // Only for the mail address and the phone.
    updateUser({ userId, human: { email, phone } = {} }, call) {
      const human = writablePerson(call, userId, 'COMMAND-ugjs0upun6');
      if (email) setEmail(call, human, email);
      if (phone) setPhone(human, phone);
      return {};
    },
  }),

  ...implement(ManagementServiceDefinition, {
    updateHumanProfile({ userId, firstName: givenName, lastName: familyName, ...rest }, call) {
      requireLengths({ FirstName: givenName, LastName: familyName, DisplayName: rest.displayName });
      const { human } = userInOrg(call, userId, 'COMMAND-3M9sd');
      const person = found(human, failedPrecondition('COMMAND-3M9sd', 'Profile not found'));
      const { nickName = '', preferredLanguage = 'und', gender = 0 } = person;
      change(
        Object.assign(person, { nickName, preferredLanguage, gender }),
        { givenName, familyName, ...rest },
        'COMMAND-2M0fs',
      );
      return {};
    },
  }),
];
