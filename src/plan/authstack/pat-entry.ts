// Where the stack's store keeps the pushed PAT.
import { AUTH_STACK } from '../../api/authstack/kinds.ts';
import type { AuthStack } from '../../api/authstack/schema.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, stall, tried } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { otherOwner } from '../ownership.ts';
import { ifServed, type Observation } from './observation.ts';
import { stackOf, type Stack } from './stack.ts';
import { checkEntryName, findStore, readerRef, storeOf, type RemoteRef, type Store } from './stores.ts';

/** The default path is fitted to the store. One that the spec gives is not, since its readers name it too. */
export function patEntryIn({ naming, shape }: Store, { push, spec }: Stack): RemoteRef {
  const { path = '', property } = push ?? {};
  const key = naming && !spec.externalSecrets?.pushCredentials?.path ? naming.fit(path) : path;
  return { key, property: shape === 'value' ? undefined : property };
}

/** What an ExternalSecret asks for to get the PAT. */
export function patReaderRef(seen: Observation): RemoteRef {
  const store = storeOf(seen);
  return readerRef(store, patEntryIn(store, seen.stack));
}

/** The claims go by the spec, and so miss two paths or properties that are one place in this kind of store. */
function checkUnshared(seen: Observation, store: Store, { key, property }: RemoteRef): void {
  const claims = (object: AuthStack): boolean => {
    const other = stackOf(object);
    if (!other.push || other.store !== seen.stack.store || !object.status?.site) return false;
    const entry = patEntryIn(store, other);
    return entry.key === key && entry.property === property;
  };
  const stacks = seen.list<AuthStack>({ type: AUTH_STACK, quiet: true });
  const other = otherOwner(seen.object, stacks, { holds: () => false, claims });
  if (!other) return;
  // Reading it is what wakes this stack when the other lets go.
  seen.get({ type: AUTH_STACK, ...other.metadata });
  throw stall(
    'Conflict',
    `${describe(AUTH_STACK, other.metadata)} already pushes its PAT to ${key} in ${seen.stack.store}. Give this stack its own spec.externalSecrets.pushCredentials.path.`,
  );
}

export function checkPatEntry(seen: Observation, store: Store): void {
  const { stack } = seen;
  const entry = patEntryIn(store, stack);
  checkEntryName(stack, store, 'pushCredentials.path', entry.key);
  if (entry.key === stack.inputPath)
    throw stall(
      'InvalidSpec',
      `spec.externalSecrets.secretPath is ${entry.key}, where the PAT is pushed, so the PAT's readers would get the masterkey. Set spec.externalSecrets.pushCredentials.path.`,
    );
  if (store.naming || store.shape === 'value') checkUnshared(seen, store, entry);
}

/** It stays as it is while the store cannot be read. */
export function patEntryStatus(seen: Observation): Plan {
  if (!seen.stack.push) return { now: { status: { providerConfig: null } } };
  const store = tried(() => ifServed(() => findStore(seen)));
  if (store instanceof Problem) return {};
  const { key, property = '' } = patEntryIn(store ?? {}, seen.stack);
  return {
    now: { status: { providerConfig: { awsSecretsManagerPath: key, accessTokenProperty: property } } },
  };
}
