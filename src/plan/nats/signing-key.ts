import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { ADOPT } from '../../api/kind.ts';
import type { SigningKey } from '../../api/nats/account-schema.ts';
import { SIGNING_KEY, isObserved } from '../../api/nats/kinds.ts';
import type { Plan } from '../../api/plan.ts';
import {
  factsOf,
  problemIn,
  required,
  stall,
  tried,
  wait,
  waitFor,
  type Problem,
} from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { owns } from '../ownership.ts';
import { READY, event } from '../plan.ts';
import { requireNoOtherModule } from '../secret-owners.ts';
import { INVALID_SCOPE } from './present.ts';
import { checkScope } from './rights.ts';
import { isFullyOwnedBy, isOwnedBy, secretOf } from './secrets.ts';
import { inKubernetes } from './steps.ts';

export interface SeenSeed {
  secret: Secret;
  publicKey: string | Problem;
}

export function planSigningKey(key: SigningKey, seen: SeenSeed | undefined, operatorVersion?: string): Plan {
  const observed = isObserved(key);
  if (observed && !key.spec?.secretName)
    throw stall('Invalid', 'An observed AccountSigningKey needs spec.secretName. Recreate it with one.');
  const name = secretOf(key);
  const named = describe(SECRET, name);
  if (observed && !seen)
    throw waitFor(objectKey(SECRET, name), 'NotFound', `${named} does not exist. Create it.`);
  if (!seen) return { steps: [inKubernetes('createNatsSigningKey', 'create', named)], again: true };

  const made = isOwnedBy(key, seen.secret);
  if (!observed && !made) requireNoOtherModule(SIGNING_KEY, seen.secret);
  if (!observed && !owns(key, { made })) {
    const message = `${named} does not belong to this key. Choose another name, observe that Secret, or annotate this key with ${ADOPT}=true to take it over.`;
    throw wait('Conflict', message);
  }
  const [publicKey, previous] = [required(seen.publicKey), key.status?.publicKey];
  const replaced = `The Secret no longer holds ${previous}, so its users get new creds.`;
  const unmarked = (!observed || made) && !isFullyOwnedBy(key, seen.secret);
  const { scope } = key.spec ?? {};
  const fault = scope && problemIn(tried(() => checkScope(scope)));
  return {
    problems: factsOf(fault && stall(INVALID_SCOPE, fault.message)),
    steps: unmarked ? [inKubernetes('adoptNatsSigningKey', 'adopt', `${named} as it is`)] : [],
    afterwards: {
      ...(previous && previous !== publicKey && event('Warning', 'KeyReplaced', replaced)),
      status: {
        secretName: name.name,
        // A key that has never had a valid scope must not be listed without one. Writing an unchanged key back would
        // undo a rotation made during the pass.
        publicKey: (fault && !previous) || publicKey === previous ? undefined : publicKey,
        scope: fault ? undefined : (scope ?? null),
        managementPolicy: observed ? 'observe' : null,
        operatorVersion,
      },
    },
    ready: { ...READY, message: `The key is in Secret ${name.name}.` },
  };
}

/** `secret` is the key's own, if it has one. */
export function planSeedRemoval(key: SigningKey, secret: Secret | undefined, { orphan = false } = {}): Plan {
  if (!secret) return {};
  const named = describe(SECRET, secret.metadata);
  const step =
    orphan || isObserved(key)
      ? inKubernetes('releaseNatsSigningKey', 'update', `the owners of ${named}, which stays`)
      : inKubernetes('removeNatsSigningKey', 'delete', named);
  return { steps: [step] };
}
