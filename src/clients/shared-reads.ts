import { AsyncLocalStorage } from 'node:async_hooks';
import { LRUCache } from 'lru-cache';

const MOST_ANSWERS = 2000;

interface Scope {
  answers: LRUCache<string, Promise<unknown>>;
  many: boolean;
}

const scopes = new AsyncLocalStorage<Scope>();

/** Within `work`, which writes nothing, each read is made once. `many` if it plans for many objects. */
export const withSharedReads = <T>({ many }: { many: boolean }, work: () => Promise<T>): Promise<T> =>
  // With `max`, each plan would pay for allocating a full cache.
  scopes.run({ answers: new LRUCache({ maxSize: MOST_ANSWERS, sizeCalculation: () => 1 }), many }, work);

/** Whether one list is likely to be cheaper than a read for each object. */
export const plansMany = (): boolean => scopes.getStore()?.many ?? false;

/** The key names the server too. The answer is shared, so nobody may change it. */
export function sharedRead<T>(key: string, read: () => Promise<T>): Promise<T> {
  const { answers, many } = scopes.getStore() ?? {};
  const known = answers?.get(key);
  if (known) return known as Promise<T>;
  const answer = read();
  answers?.set(key, answer);
  // One failure must not stand for a thousand objects.
  if (many) answer.catch(() => answers?.delete(key));
  return answer;
}
