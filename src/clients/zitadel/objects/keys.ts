// Keys and tokens. Zitadel shows each once, and lets nobody name one.
import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import { KeyType } from '@zitadel/node/dist/api/generated/zitadel/auth_n_key.js';
import { z } from 'zod';
import { stall } from '../../../api/problem.ts';
import { ACCESS_TOKEN, APP_KEY, NEVER, USER_KEY } from '../../../api/provider/objects/keys.ts';
import { waitInZitadel } from '../../../api/zitadel/waits.ts';
import { parseJson } from '../../json.ts';
import { readApp, takesKeys, type AppAt } from '../apps.ts';
import { unlessGone } from '../errors.ts';
import { acceptsKeyFile } from '../key-trial.ts';
import { listed } from '../paging.ts';
import { machineIn, troubleOf, type UserAt } from '../users.ts';
import { subjectOf } from '../verdicts.ts';
import type { Zitadel } from '../zitadel.ts';
import { requireUser } from './any-user.ts';
import { serve, type At, type Calls, type Details, type Found, type Served } from './calls.ts';
import { management, unlessGoneFrom } from './services.ts';

type Credential = UserAt & AppAt & { expirationDate?: string; keyType?: string };
type Issued = { id: string; expirationDate?: Date; details?: { creationDate?: Date } };

const expiryOf = ({ expirationDate = NEVER }: Credential): Date => new Date(expirationDate);
const hasExpired = (credential: Credential): boolean => expiryOf(credential).getTime() <= Date.now();

/** The user or the app that they belong to. */
interface Holder<F> {
  field: F;
  /** Throws what keeps it from getting one. */
  require(zitadel: Zitadel, at: Credential): Promise<void>;
  /** Completes what the read of a key or token gave. */
  judge(zitadel: Zitadel, at: Credential, found?: Found<Credential>): Promise<Found<Credential> | undefined>;
}

const machineUser: Holder<'userId'> = {
  field: 'userId',
  async require(zitadel, at) {
    const user = await requireUser(zitadel, at);
    if (!user.machine) throw stall('InvalidSpec', `User ${at.userId} is a person. Name a machine user.`);
    const trouble = troubleOf(user, `User ${at.userId}`);
    if (trouble) throw waitInZitadel('Unusable', trouble);
  },
  async judge(zitadel, at, found) {
    const user = found && (await machineIn(zitadel, at));
    return (
      user && {
        ...found,
        sequence: user.details?.sequence.toString(),
        trouble: found.trouble ?? troubleOf(user, 'Its user'),
      }
    );
  },
};

const withoutKeys = (holder: App): string | undefined =>
  takesKeys(holder)
    ? undefined
    : `App ${holder.name} does not authenticate with keys. Set its authMethodType to the one that ends in PRIVATE_KEY_JWT.`;

const app: Holder<'appId'> = {
  field: 'appId',
  async require(zitadel, at) {
    const found = await unlessGone(readApp(zitadel, at));
    const missing = `Project ${at.projectId} of organization ${at.orgId} has no app ${at.appId}. Correct appId, projectId or orgId.`;
    const trouble = found ? withoutKeys(found) : missing;
    if (trouble) throw waitInZitadel(found ? 'AppNotSuitable' : 'AppMissing', trouble);
  },
  // While an app has another auth method, no read shows its keys. They work again when it changes back.
  async judge(zitadel, at, found) {
    if (found) return found;
    const holder = await unlessGoneFrom(zitadel, at, readApp(zitadel, at));
    const trouble = holder && withoutKeys(holder);
    return trouble ? { values: { keyType: 'KEY_TYPE_JSON', ...at }, trouble, presumed: true } : undefined;
  },
};

interface Reads {
  one(zitadel: Zitadel, at: At<Credential>): Promise<Issued | undefined>;
  all(zitadel: Zitadel, at: Credential): Promise<Issued[]>;
}

type Shared<F> = Pick<Calls<Credential>, 'get' | 'similar' | 'check'> & {
  list: Calls<Credential>['list'] & { in: F };
};

function credentialCalls<F extends keyof Credential>(holder: Holder<F>, { one, all }: Reads): Shared<F> {
  return {
    async get(zitadel, at) {
      const issued = await unlessGoneFrom(zitadel, at, one(zitadel, at));
      const values = {
        ...at,
        keyType: 'KEY_TYPE_JSON',
        expirationDate: issued?.expirationDate?.toISOString(),
      };
      const trouble = hasExpired(values)
        ? `It expired at ${values.expirationDate}. Delete this resource, and create one with a later expirationDate.`
        : undefined;
      const createdAt = issued?.details?.creationDate?.toISOString();
      return holder.judge(zitadel, at, issued && { values, trouble, createdAt });
    },
    async similar(zitadel, wanted) {
      // Any read by ID makes Zitadel bring the list up to date.
      await unlessGone(one(zitadel, { ...wanted, id: '0' }));
      const issued = await all(zitadel, wanted);
      return issued
        .filter(({ expirationDate }) => Number(expirationDate) === Number(expiryOf(wanted)))
        .map(({ id }) => id);
    },
    async check(zitadel, wanted, found) {
      if (found) return;
      if (hasExpired(wanted))
        throw stall('InvalidSpec', 'forProvider.expirationDate has passed. Set a later one.');
      await holder.require(zitadel, wanted);
    },
    list: {
      in: holder.field,
      all: async (zitadel, parent) => (await all(zitadel, parent)).map(({ id }) => ({ ...parent, id })),
    },
  };
}

const keyFileSchema = z.object({ keyId: z.string(), key: z.string().min(1) });

/** Trying a key would issue a token. Zitadel has the key, so its own file works. */
const isItsFile = (_: Zitadel, { id }: At<Credential>, { key_details = '' }: Details): Promise<boolean> =>
  Promise.resolve(keyFileSchema.safeParse(parseJson(key_details)).data?.keyId === id);

const logsIn = ({ endpoint }: Zitadel, _: unknown, { key_details = '' }: Details): Promise<boolean> =>
  acceptsKeyFile(endpoint, key_details);

const newKey = (wanted: Credential): UserAt & AppAt & { type: KeyType; expirationDate: Date } => ({
  ...wanted,
  type: KeyType.KEY_TYPE_JSON,
  expirationDate: expiryOf(wanted),
});

const appKey = serve(APP_KEY, {
  ...credentialCalls(app, {
    one: async (zitadel, at) => (await management(zitadel).getAppKey({ ...at, keyId: at.id }, at)).key,
    all: (zitadel, at) => listed((query) => management(zitadel).listAppKeys({ ...at, query }, at)),
  }),
  async create(zitadel, wanted) {
    const { id, keyDetails } = await management(zitadel).addAppKey(newKey(wanted), wanted);
    return { id, details: { key_details: keyDetails.toString() } };
  },
  delete: (zitadel, at) => management(zitadel).removeAppKey({ ...at, keyId: at.id }, at),
  issues: () => ['key_details'],
  accepts: isItsFile,
  works: logsIn,
});

const userKey = serve(USER_KEY, {
  ...credentialCalls(machineUser, {
    one: async (zitadel, at) =>
      (await management(zitadel).getMachineKeyByIDs({ ...at, keyId: at.id }, at)).key,
    all: (zitadel, at) => listed((query) => management(zitadel).listMachineKeys({ ...at, query }, at)),
  }),
  async create(zitadel, wanted) {
    const request = { ...newKey(wanted), publicKey: Buffer.from(wanted.publicKey ?? '') };
    const { keyId: id, keyDetails } = await management(zitadel).addMachineKey(request, wanted);
    return { id, details: { key_details: keyDetails.toString() } };
  },
  delete: (zitadel, at) => management(zitadel).removeMachineKey({ ...at, keyId: at.id }, at),
  issues: ({ publicKey }) => (publicKey ? [] : ['key_details']),
  accepts: isItsFile,
  works: logsIn,
});

const token = serve(ACCESS_TOKEN, {
  ...credentialCalls(machineUser, {
    one: async (zitadel, at) =>
      (await management(zitadel).getPersonalAccessTokenByIDs({ ...at, tokenId: at.id }, at)).token,
    all: (zitadel, at) =>
      listed((query) => management(zitadel).listPersonalAccessTokens({ ...at, query }, at)),
  }),
  async create(zitadel, wanted) {
    const request = { userId: wanted.userId, expirationDate: expiryOf(wanted) };
    const { tokenId: id, token } = await management(zitadel).addPersonalAccessToken(request, wanted);
    return { id, details: { token } };
  },
  delete: (zitadel, at) => management(zitadel).removePersonalAccessToken({ ...at, tokenId: at.id }, at),
  issues: () => ['token'],
  // Deactivating or locking a user ends its tokens for good, and they stay listed.
  accepts: async ({ endpoint }, { userId }, { token = '' }) =>
    (await subjectOf(endpoint, token.trim())) === userId,
});

export const calls: Served[] = [appKey, userKey, token];
