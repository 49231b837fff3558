import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { ADOPT, adopts, type Ref } from '../../src/api/kind.ts';
import type { SigningKey } from '../../src/api/nats/account-schema.ts';
import { DEFAULT_KEY, SIGNING_KEY, isObserved } from '../../src/api/nats/kinds.ts';
import { stall, wait } from '../../src/api/problem.ts';
import { describe, type Name } from '../../src/api/resource.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { load, type Preview } from '../core/module.ts';
import { keyIn, secretNameOf } from './account-keys.ts';
import { disown, isFullyOwnedBy, isOwnedBy, ownSecret, writeOwned } from './owned-secret.ts';
import type { Services } from './services.ts';

export interface SigningKeyView {
  secretName: string;
  /** Absent while its Secret is. */
  publicKey?: string;
  previousKey?: string;
  /** Its Secret is yet to be marked as this key's. */
  unmarked?: boolean;
  managementPolicy: 'observe' | null;
  operatorVersion?: string;
}

export type SigningKeyReads = { observeNatsSigningKey(ref: Ref): Promise<SigningKeyView> };
export type SigningKeyEffects = Record<
  'createNatsSigningKey' | 'adoptNatsSigningKey' | 'removeNatsSigningKey' | 'releaseNatsSigningKey',
  (ref: Ref) => Promise<void>
>;

export const seedSecretOf = ({ spec, metadata }: SigningKey): Name => ({
  name: spec?.secretName || secretNameOf(metadata.name, '-ac-sign'),
  namespace: metadata.namespace,
});

export function signingKeyActivities({ kube, operatorVersion }: Services): {
  reads: SigningKeyReads;
  effects: SigningKeyEffects;
  preview: Preview;
} {
  async function observe(key: SigningKey): Promise<SigningKeyView> {
    const observed = isObserved(key);
    if (observed && !key.spec?.secretName)
      throw stall('Invalid', 'An observed AccountSigningKey needs spec.secretName. Recreate it with one.');
    const name = seedSecretOf(key);
    const secret = await kube.get<Secret>(SECRET, name);
    if (observed && !secret) throw wait('NotFound', `${describe(SECRET, name)} does not exist. Create it.`);
    if (!observed && secret && !isOwnedBy(key, secret) && !adopts(key)) {
      throw wait(
        'Conflict',
        `${describe(SECRET, name)} does not belong to this key. Choose another name, observe that Secret, or annotate this key with ${ADOPT}=true to take it over.`,
      );
    }
    return {
      secretName: name.name,
      publicKey: secret && keyIn(secret, 'Invalid').publicKey,
      previousKey: key.status?.publicKey,
      unmarked: secret && (!observed || isOwnedBy(key, secret)) && !isFullyOwnedBy(key, secret),
      managementPolicy: observed ? 'observe' : null,
      operatorVersion,
    };
  }

  return {
    reads: { observeNatsSigningKey: async (ref) => observe(await load(kube, SIGNING_KEY, ref)) },
    effects: {
      async createNatsSigningKey(ref) {
        const key = await load<SigningKey>(kube, SIGNING_KEY, ref);
        if ((await observe(key)).publicKey) return;
        await writeOwned(kube, key, {
          name: seedSecretOf(key),
          values: { [DEFAULT_KEY]: createKey('account').seed },
        });
      },

      async adoptNatsSigningKey(ref) {
        const key = await load<SigningKey>(kube, SIGNING_KEY, ref);
        const name = seedSecretOf(key);
        const found = (await observe(key)).unmarked && (await kube.get<Secret>(SECRET, name));
        if (found) await writeOwned(kube, key, { name, found, values: {} });
      },

      async removeNatsSigningKey(ref) {
        const key = await load<SigningKey>(kube, SIGNING_KEY, ref);
        const secret = await ownSecret(kube, key, seedSecretOf);
        if (secret)
          await (isObserved(key) ? disown(kube, key, secret) : kube.delete(SECRET, secret.metadata));
      },

      async releaseNatsSigningKey(ref) {
        const key = await load<SigningKey>(kube, SIGNING_KEY, ref);
        const secret = await ownSecret(kube, key, seedSecretOf);
        if (secret) await disown(kube, key, secret);
      },
    },
    preview: {
      kind: SIGNING_KEY,
      async changes(object) {
        const target = describe(SECRET, seedSecretOf(object as SigningKey));
        return (await observe(object as SigningKey)).publicKey
          ? []
          : [{ action: 'create', system: 'Kubernetes', target }];
      },
    },
  };
}
