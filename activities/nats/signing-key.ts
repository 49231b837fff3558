import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { SigningKey } from '../../src/api/nats/account-schema.ts';
import { DEFAULT_KEY, SIGNING_KEY, isObserved } from '../../src/api/nats/kinds.ts';
import type { SigningKeySteps } from '../../src/api/nats/steps.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { presentSigningKey } from '../../src/plan/nats/present.ts';
import { seedSecretOf } from '../../src/plan/nats/secrets.ts';
import { planSeedRemoval, planSigningKey, type SeenSeed } from '../../src/plan/nats/signing-key.ts';
import { tried } from '../../src/plan/nats/steps.ts';
import { load, planner, type Effects, type ModuleActivities } from '../core/module.ts';
import { keyIn } from './account-keys.ts';
import { disown, ownSecret, writeOwned } from './owned-secret.ts';
import type { Services } from './services.ts';

export function signingKeyActivities({ kube, operatorVersion }: Services): ModuleActivities {
  const read = (ref: Ref): Promise<SigningKey> => load(kube, SIGNING_KEY, ref);
  const own = (key: SigningKey): Promise<Secret | undefined> => ownSecret(kube, key, seedSecretOf);
  async function observe(key: SigningKey): Promise<SeenSeed | undefined> {
    const secret = await kube.get<Secret>(SECRET, seedSecretOf(key));
    return secret && { secret, publicKey: tried(() => keyIn(secret, 'Invalid').publicKey) };
  }

  const effects: Effects<SigningKeySteps> = {
    async createNatsSigningKey(ref) {
      const key = await read(ref);
      const values = { [DEFAULT_KEY]: createKey('account').seed };
      if (!(await observe(key))) await writeOwned(kube, key, { name: seedSecretOf(key), values });
    },
    async adoptNatsSigningKey(ref) {
      const key = await read(ref);
      const seen = await observe(key);
      if (seen && planSigningKey(key, seen).steps?.length)
        await writeOwned(kube, key, { name: seedSecretOf(key), found: seen.secret, values: {} });
    },
    async removeNatsSigningKey(ref) {
      const key = await read(ref);
      const secret = await own(key);
      // A label changes no generation, so it may have been set since the plan.
      if (secret) await (isObserved(key) ? disown(kube, key, secret) : kube.delete(SECRET, secret.metadata));
    },
    async releaseNatsSigningKey(ref) {
      const key = await read(ref);
      const secret = await own(key);
      if (secret) await disown(kube, key, secret);
    },
  };
  const signingKeys = planner<SigningKey>({
    kind: SIGNING_KEY,
    apply: async (key) => planSigningKey(key, await observe(key), operatorVersion),
    remove: async (key) => planSeedRemoval(key, await own(key)),
    orphan: async (key) => planSeedRemoval(key, await own(key), { orphan: true }),
    present: presentSigningKey,
    watched: true,
  });
  return { planners: [signingKeys], effects };
}
