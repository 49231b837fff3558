import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { alreadyExists, notFound, requireLengths } from '../errors.ts';
import { sendMail } from '../mail.ts';
import { newId, newRow, sameText, USERS } from '../model.ts';
import { detailsOf } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { servedProviders } from './smtp-providers.ts';

const ACTIVE = 1;

/** The mail follows the call, whose outcome does not depend on it. */
function sendVerification({ store }: Call, to: string, code: string): void {
  const provider = servedProviders(store).find(({ active }) => active);
  if (!provider) return;
  sendMail(provider.served, to, 'Verify email', `Verify this address with the code ${code}.`).catch(
    (error: Error) => console.error(`Cannot send a verification mail: ${error.message}`),
  );
}

export const userMethods: Method[] = [
  ...implement(AuthServiceDefinition, {
    getMyUser(_, { caller: { user } }) {
      if (!user) throw notFound('QUERY-Dfbg2', 'User could not be found');
      const { id, username, machine, orgId } = user;
      const names = { userName: username, preferredLoginName: username, loginNames: [username] };
      return { user: { id, ...names, machine, state: ACTIVE, details: detailsOf(orgId, user) } };
    },
  }),

  ...implement(UserServiceDefinition, {
    addHumanUser(request, call) {
      const { givenName = '', familyName = '' } = request.profile ?? {};
      const { email = '', isVerified: verified = false, returnCode } = request.email ?? {};
      requireLengths({ GivenName: givenName, FamilyName: familyName, Email: email });
      const orgId = request.organization?.orgId || call.orgId;
      permit(call, 'user.write', { orgId });
      const username = request.username || email;
      const users = call.store.rows(USERS);
      if (users.some((user) => sameText(user.username, username))) {
        throw alreadyExists('V3-DKcYh', 'User already exists');
      }
      const user = {
        ...newRow(request.userId),
        orgId,
        username,
        human: { givenName, familyName, email, verified },
      };
      users.push(user);
      const code = newId().slice(-6);
      if (!verified && !returnCode) sendVerification(call, email, code);
      return { userId: user.id, details: detailsOf(orgId), emailCode: returnCode && code };
    },

    setEmail({ userId, email, isVerified: verified = false }, call) {
      const user = call.store.rows(USERS).find(({ id }) => id === userId);
      if (!user?.human) throw notFound('COMMAND-uz0Uu', 'User not found');
      permit(call, 'user.write', { orgId: user.orgId });
      user.human = { ...user.human, email, verified };
      return { details: detailsOf(user.orgId) };
    },
  }),
];
