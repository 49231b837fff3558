import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { SigningKey } from '../../src/api/nats/account-schema.ts';
import { DEFAULT_KEY, SIGNING_KEY, isObserved } from '../../src/api/nats/kinds.ts';
import type { SigningKeySteps } from '../../src/api/nats/steps.ts';
import { tried } from '../../src/api/problem.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { presentSigningKey } from '../../src/plan/nats/present.ts';
import { secretOf } from '../../src/plan/nats/secrets.ts';
import { planSeedRemoval, planSigningKey, type SeenSeed } from '../../src/plan/nats/signing-key.ts';
import { planner, type ModuleActivities } from '../core/module.ts';
import { keyIn } from './account-keys.ts';
import { disown, ownSecret, removeOwned, writeOwned } from './owned-secret.ts';
import { effectsOn, type Services } from './services.ts';
import { signingKeyCredential } from './signer-rotation.ts';

export function signingKeyActivities(services: Services): ModuleActivities {
  const { kube, operatorVersion } = services;
  async function observe(key: SigningKey): Promise<SeenSeed | undefined> {
    const secret = await kube.get<Secret>(SECRET, secretOf(key));
    return secret && { secret, publicKey: tried(() => keyIn(secret, 'Invalid').publicKey) };
  }

  const effects = effectsOn<SigningKey, SigningKeySteps>(kube, SIGNING_KEY, {
    async createNatsSigningKey(key) {
      const values = { [DEFAULT_KEY]: createKey('account').seed };
      if (!(await observe(key))) await writeOwned(kube, key, undefined, values);
    },
    async adoptNatsSigningKey(key) {
      const seen = await observe(key);
      if (seen && planSigningKey(key, seen).steps?.length) await writeOwned(kube, key, seen.secret);
    },
    // A label changes no generation, so it may have been set since the plan.
    removeNatsSigningKey: (key) => (isObserved(key) ? disown(kube, key) : removeOwned(kube, key)),
    releaseNatsSigningKey: (key) => disown(kube, key),
  });
  const signingKeys = planner<SigningKey>({
    kind: SIGNING_KEY,
    apply: async (key) => planSigningKey(key, await observe(key), operatorVersion),
    remove: async (key) => planSeedRemoval(key, await ownSecret(kube, key)),
    orphan: async (key) => planSeedRemoval(key, await ownSecret(kube, key), { orphan: true }),
    credentials: [signingKeyCredential(services)],
    present: presentSigningKey,
    watched: true,
  });
  return { planners: [signingKeys], effects };
}
