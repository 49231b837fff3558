import type { SigningKeyEffects, SigningKeyReads } from '../../activities/nats/signing-key.ts';
import { SIGNING_KEY } from '../../src/api/nats/kinds.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { presentSigningKey } from '../../src/plan/nats/present.ts';
import { converge } from '../core/old-converge.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { effects, reads } from '../core/steps.ts';
import { write } from './shared.ts';

const { observeNatsSigningKey } = reads<SigningKeyReads>();
const { createNatsSigningKey, adoptNatsSigningKey, removeNatsSigningKey, releaseNatsSigningKey } =
  effects<SigningKeyEffects>();

async function apply(pass: Pass): Promise<void> {
  const { previousKey, unmarked, ...status } = await converge({
    observe: () => observeNatsSigningKey("Read the key's Secret", pass.ref),
    plan: (seen) => (seen.publicKey && !seen.unmarked ? [] : [seen.secretName]),
    run: (secretName, { publicKey }) =>
      publicKey
        ? adoptNatsSigningKey(`Take over Secret ${secretName} as it is`, pass.ref)
        : createNatsSigningKey(`Make a key in Secret ${secretName}`, pass.ref),
  });
  write(pass, { status });
  if (previousKey && previousKey !== status.publicKey)
    pass.event(
      'Warning',
      'KeyReplaced',
      `The Secret no longer holds ${previousKey}, so its users get new creds.`,
    );
  pass.ready.message = `The key is in Secret ${status.secretName}.`;
}

export async function reconcileAccountSigningKey(name: Name): Promise<State> {
  return reconcile(name, {
    kind: SIGNING_KEY,
    present: presentSigningKey,
    apply,
    remove: (pass) => removeNatsSigningKey('Delete the seed', pass.ref),
    orphan: (pass) => releaseNatsSigningKey('Let the seed outlive the key', pass.ref),
  });
}
