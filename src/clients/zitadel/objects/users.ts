import {
  AddMachineUserRequest,
  UpdateHumanProfileRequest,
  UpdateMachineRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { CreateUserRequest } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { stall } from '../../../api/problem.ts';
import type { ValuesOf } from '../../../api/provider/fields.ts';
import { HUMAN_USER, MACHINE_USER, USER_METADATA } from '../../../api/provider/objects/users.ts';
import { listed } from '../paging.ts';
import { renameUser, users } from '../users.ts';
import { acceptsMachineSecret } from '../machine-secret.ts';
import type { Zitadel } from '../zitadel.ts';
import { requireUser, userCalls } from './any-user.ts';
import { serve, type At, type Details, type Served } from './calls.ts';
import { management, unlessGoneFrom } from './services.ts';

type Human = ValuesOf<typeof HUMAN_USER.fields>;
type Machine = ValuesOf<typeof MACHINE_USER.fields>;

const PROFILE = ['firstName', 'lastName', 'nickName', 'displayName', 'preferredLanguage', 'gender'];

const hasAny = (changed: string[], ...fields: string[]): boolean =>
  fields.some((field) => changed.includes(field));

/** With nothing said, Zitadel sends a code. */
const verified = (flag: unknown): { isVerified?: true } => (flag === true ? { isVerified: true } : {});

function passwordOf({
  initialPassword: password,
  initialHashedPassword: hash,
  initialSkipPasswordChange,
}: Human): object {
  const changeRequired = !initialSkipPasswordChange;
  if (password === undefined)
    return hash === undefined ? {} : { hashedPassword: { hash: hash.trim(), changeRequired } };
  if (hash === undefined) return { password: { password, changeRequired } };
  throw stall(
    'InvalidSpec',
    'A user cannot have both initialPasswordSecretRef and initialHashedPasswordSecretRef. Remove one.',
  );
}

const human = serve(HUMAN_USER, {
  ...userCalls<Human>(HUMAN_USER, 'human'),
  async create(zitadel, wanted) {
    const { firstName, lastName, nickName, displayName, preferredLanguage, gender, email, phone } = wanted;
    const request = CreateUserRequest.fromJSON({
      organizationId: wanted.orgId,
      userId: wanted.id,
      username: wanted.userName,
      human: {
        profile: {
          givenName: firstName,
          familyName: lastName,
          nickName,
          displayName,
          preferredLanguage,
          gender,
        },
        email: { email: email?.trim(), ...verified(wanted.isEmailVerified) },
        phone: phone ? { phone, ...verified(wanted.isPhoneVerified) } : undefined,
        ...passwordOf(wanted),
        totpSecret: wanted.totpSecret?.trim(),
        idpLinks: wanted.idpLinks,
        metadata: wanted.metadata?.map(({ key, value = '' }) => ({
          key,
          value: Buffer.from(value).toString('base64'),
        })),
      },
    });
    await users(zitadel).createUser(request, { orgId: wanted.orgId });
  },
  async update(zitadel, wanted, { changed, written = {} }) {
    const { id: userId, orgId, email, phone } = wanted;
    if (changed.includes('isPhoneVerified') && !phone)
      throw stall(
        'InvalidSpec',
        'forProvider.isPhoneVerified is true, and the user has no phone. Set phone, or remove the flag.',
      );
    if (changed.includes('userName')) await renameUser(zitadel, { orgId, userId }, wanted.userName);
    // Only the first version of the API can empty a nickname or a language.
    if (hasAny(changed, ...PROFILE))
      await management(zitadel).updateHumanProfile(
        UpdateHumanProfileRequest.fromJSON({ ...wanted, userId }),
        { orgId },
      );

    // That the old address was verified says nothing of a new one, so only the spec can say that.
    const vouched = (flag: string): object => verified(changed.includes(flag) || written[flag]);
    const contact = {
      ...(hasAny(changed, 'email', 'isEmailVerified') && {
        email: { email: email?.trim(), ...vouched('isEmailVerified') },
      }),
      ...(hasAny(changed, 'phone', 'isPhoneVerified') && {
        phone: { phone, ...(phone && vouched('isPhoneVerified')) },
      }),
    };
    if (contact.email ?? contact.phone)
      await users(zitadel).updateUser({ userId, human: contact }, { orgId });
  },
});

async function newSecret(zitadel: Zitadel, { id: userId, orgId }: At<Machine>): Promise<Details> {
  const { clientId, clientSecret } = await management(zitadel).generateMachineSecret({ userId }, { orgId });
  return { client_id: clientId, client_secret: clientSecret };
}

const machine = serve(MACHINE_USER, {
  ...userCalls<Machine>(MACHINE_USER, 'machine'),
  async create(zitadel, wanted) {
    const request = { ...wanted, userId: wanted.id, userName: wanted.userName?.trim() };
    await management(zitadel).addMachineUser(AddMachineUserRequest.fromJSON(request), wanted);
    return wanted.withSecret ? { details: await newSecret(zitadel, wanted) } : {};
  },
  async update(zitadel, wanted, { changed }) {
    const { id: userId, orgId, withSecret } = wanted;
    if (changed.includes('withSecret') && !withSecret)
      await management(zitadel).removeMachineSecret({ userId }, { orgId });
    if (changed.includes('userName')) await renameUser(zitadel, { orgId, userId }, wanted.userName);
    if (hasAny(changed, 'name', 'description', 'accessTokenType'))
      await management(zitadel).updateMachine(UpdateMachineRequest.fromJSON({ ...wanted, userId }), wanted);
    return { details: changed.includes('withSecret') && withSecret ? await newSecret(zitadel, wanted) : {} };
  },
  issues: ({ withSecret }) => (withSecret ? ['client_secret'] : []),
  reissue: newSecret,
  accepts: ({ endpoint }, _at, { client_id = '', client_secret = '' }) =>
    acceptsMachineSecret(endpoint, client_id, client_secret),
});

async function setMetadata(
  zitadel: Zitadel,
  { orgId, userId: id, key, value = '' }: ValuesOf<typeof USER_METADATA.fields>,
): Promise<void> {
  await management(zitadel).setUserMetadata({ id, key, value: Buffer.from(value) }, { orgId });
}

const metadata = serve(USER_METADATA, {
  async get(zitadel, { orgId, userId, key }) {
    const read = management(zitadel).getUserMetadata({ id: userId, key }, { orgId });
    const found = (await unlessGoneFrom(zitadel, { orgId }, read))?.metadata;
    return found && { values: { orgId, userId, key, value: found.value.toString() } };
  },
  async check(zitadel, wanted, found) {
    if (!found) await requireUser(zitadel, wanted);
  },
  create: setMetadata,
  update: setMetadata,
  delete: (zitadel, { orgId, userId: id, key }) =>
    management(zitadel).removeUserMetadata({ id, key }, { orgId }),
  list: {
    in: 'userId',
    all: async (zitadel, { orgId, userId }) =>
      (await listed((query) => management(zitadel).listUserMetadata({ id: userId, query }, { orgId }))).map(
        ({ key }) => ({ orgId, userId, key }),
      ),
  },
});

export const calls: Served[] = [human, machine, metadata];
