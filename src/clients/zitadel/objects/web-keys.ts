import { State, WebKey } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/key.js';
import {
  CreateWebKeyRequest,
  WebKeyServiceDefinition,
} from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/webkey_service.js';
import { z } from 'zod';
import { retry, stall } from '../../../api/problem.ts';
import { ACTIVE_WEB_KEY, WEB_KEY } from '../../../api/provider/objects/actions.ts';
import { parseJson } from '../../json.ts';
import { request } from '../endpoint.ts';
import { unlessGone } from '../errors.ts';
import type { Service, Zitadel } from '../zitadel.ts';
import { serve, type Served } from './calls.ts';
import { fromMessage } from './messages.ts';
import { admin } from './services.ts';

const TYPES = ['rsa', 'ecdsa', 'ed25519'] as const;

/** Zitadel refuses a key that leaves any of these out. */
const DEFAULTS = {
  rsa: { bits: 'RSA_BITS_2048', hasher: 'RSA_HASHER_SHA256' },
  ecdsa: { curve: 'ECDSA_CURVE_P256' },
  ed25519: {},
};
type Type = keyof typeof DEFAULTS;

const service = (zitadel: Zitadel): Service<typeof WebKeyServiceDefinition> =>
  zitadel.service(WebKeyServiceDefinition);

const keysOf = async (zitadel: Zitadel): Promise<WebKey[]> =>
  (await service(zitadel).listWebKeys({})).webKeys;

const activeId = async (zitadel: Zitadel): Promise<string | undefined> =>
  (await keysOf(zitadel)).find(({ state }) => state === State.STATE_ACTIVE)?.id;

/** Without the two that every instance starts with, which were made in one moment. */
async function addedKeys(zitadel: Zitadel): Promise<WebKey[]> {
  const keys = await keysOf(zitadel);
  const madeAt = ({ creationDate }: WebKey): number => Number(creationDate);
  return keys.filter((key) => !keys.some((other) => other !== key && madeAt(other) === madeAt(key)));
}

const typeOf = (key: Partial<Record<Type, unknown>>): Type => TYPES.find((type) => key[type]) ?? 'rsa';

const keySetSchema = z.object({ keys: z.array(z.object({ kid: z.string() })) });

/** The keys as clients fetch them, and for how long they may keep that list. */
export async function publishedKeys({ endpoint }: Zitadel): Promise<{ ids: string[]; cachedMs: number }> {
  const { status, body, cacheControl = '' } = await request(endpoint, '/oauth/v2/keys');
  const keys = status === 200 && keySetSchema.safeParse(parseJson(body)).data?.keys;
  if (!keys)
    throw retry(
      'ZitadelUnavailable',
      `Reading the published keys at ${endpoint.url} failed with HTTP ${status}. Check that the worker can reach Zitadel's /oauth/v2 paths.`,
    );
  const [, seconds = 0] = /\bmax-age=(\d{1,9})/.exec(cacheControl) ?? [];
  return { ids: keys.map(({ kid }) => kid), cachedMs: Number(seconds) * 1000 };
}

/** Zitadel's own, for an instance that has no OIDC settings. */
const DEFAULT_TOKEN_LIFE_S = 12 * 3600;

/** Of the tokens that a web key signs. A refresh token is not signed. */
export async function longestTokenLifeMs(zitadel: Zitadel): Promise<number> {
  const { settings } = (await unlessGone(admin(zitadel).getOIDCSettings({}))) ?? {};
  const lifetimes = [settings?.accessTokenLifetime, settings?.idTokenLifetime];
  return 1000 * Math.max(...lifetimes.map((one) => Number(one?.seconds ?? 0) || DEFAULT_TOKEN_LIFE_S));
}

const webKey = serve(WEB_KEY, {
  async get(zitadel, { id }) {
    const key = (await keysOf(zitadel)).find((one) => one.id === id);
    const values = key && fromMessage(WebKey, { ...WEB_KEY.fields, ...WEB_KEY.reports }, key);
    return (
      values && {
        values: { ...values, keyType: typeOf(key).toUpperCase() },
        createdAt: key.creationDate?.toISOString(),
        changedAt: key.changeDate?.toISOString(),
      }
    );
  },
  similar: async (zitadel, wanted) =>
    (await keysOf(zitadel)).filter((key) => typeOf(key) === typeOf(wanted)).map(({ id }) => id),
  async check(_, wanted) {
    if (TYPES.filter((type) => wanted[type]).length > 1)
      throw stall('InvalidSpec', 'A web key has one type. Keep one of rsa, ecdsa and ed25519.');
  },
  async create(zitadel, wanted) {
    const type = typeOf(wanted);
    const wish = CreateWebKeyRequest.fromJSON({ [type]: { ...DEFAULTS[type], ...wanted[type] } });
    return { id: (await service(zitadel).createWebKey(wish)).id };
  },
  delete: (zitadel, { id }) => service(zitadel).deleteWebKey({ id }),
  works: async (zitadel, { id }) => (await publishedKeys(zitadel)).ids.includes(id),
  indispensable: async (zitadel, { id }) =>
    (await activeId(zitadel)) === id ? "It signs the instance's tokens." : undefined,
  list: { all: async (zitadel) => (await addedKeys(zitadel)).map(({ id }) => ({ id })) },
});

export async function activate(zitadel: Zitadel, { keyId }: { keyId?: string }): Promise<void> {
  await service(zitadel).activateWebKey({ id: keyId });
}

const activeKey = serve(ACTIVE_WEB_KEY, {
  async get(zitadel) {
    const keyId = await activeId(zitadel);
    return keyId ? { values: { keyId } } : undefined;
  },
  create: activate,
  update: activate,
  list: {
    all: async (zitadel) =>
      (await addedKeys(zitadel)).filter(({ state }) => state === State.STATE_ACTIVE).map(() => ({})),
  },
});

export const calls: Served[] = [webKey, activeKey];
