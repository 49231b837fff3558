import { State, WebKey } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/key.js';
import {
  CreateWebKeyRequest,
  WebKeyServiceDefinition,
} from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/webkey_service.js';
import { stall } from '../../../api/problem.ts';
import { ACTIVE_WEB_KEY, WEB_KEY } from '../../../api/provider/objects/actions.ts';
import type { Service, Zitadel } from '../zitadel.ts';
import { serve, type Served } from './calls.ts';
import { fromMessage } from './messages.ts';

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

const webKey = serve(WEB_KEY, {
  async get(zitadel, { id }) {
    const key = (await keysOf(zitadel)).find((one) => one.id === id);
    const values = key && fromMessage(WebKey, { ...WEB_KEY.fields, ...WEB_KEY.reports }, key);
    return values && { values: { ...values, keyType: typeOf(key).toUpperCase() } };
  },
  similar: async (zitadel, wanted) =>
    (await keysOf(zitadel)).filter((key) => typeOf(key) === typeOf(wanted)).map(({ id }) => id),
  async check(_, wanted) {
    if (TYPES.filter((type) => wanted[type]).length > 1)
      throw stall('InvalidSpec', 'A web key has one type. Keep one of rsa, ecdsa and ed25519.');
  },
  async create(zitadel, wanted) {
    const type = typeOf(wanted);
    const request = CreateWebKeyRequest.fromJSON({ [type]: { ...DEFAULTS[type], ...wanted[type] } });
    return { id: (await service(zitadel).createWebKey(request)).id };
  },
  delete: (zitadel, { id }) => service(zitadel).deleteWebKey({ id }),
  indispensable: async (zitadel, { id }) =>
    (await activeId(zitadel)) === id ? "It signs the instance's tokens." : undefined,
  list: { all: async (zitadel) => (await addedKeys(zitadel)).map(({ id }) => ({ id })) },
});

async function activate(zitadel: Zitadel, { keyId }: { keyId?: string }): Promise<void> {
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
