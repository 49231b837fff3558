import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { LRUCache } from 'lru-cache';

const HIDDEN = '[hidden]';
// Hiding every "1" or "on" would leave no message, and would show what the value is.
const SHORTEST_SECRET = 4;

// Far beyond what anyone is shown. The patterns take long over a tenant's megabyte.
const LONGEST_TEXT = 32_000;

const SECRET_SHAPES: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, HIDDEN],
  [/(:\/\/[^\s:/@]{0,500}:)\S{1,2000}@/g, `$1${HIDDEN}@`],
  [/\b(Bearer) [\w.~+/=-]{16,}/g, `$1 ${HIDDEN}`],
  [/\beyJ[\w-]{1,2000}\.[\w-]+\.[\w-]+/g, HIDDEN],
  [/\bS[OAU][A-Z2-7]{56}\b/g, HIDDEN],
];

const secretsInUse = new AsyncLocalStorage<Set<string>>();

/** Gives `work` its own list of secrets for conceal and scrub. */
export const withSecrecy = <T>(work: () => Promise<T>): Promise<T> => secretsInUse.run(new Set(), work);

/** Marks a value as one that no error text may repeat. */
export function conceal(secret: string): string {
  secretsInUse.getStore()?.add(secret.trim());
  return secret;
}

export function scrub(text: string, alsoHide: string[] = []): string {
  const spellings = [...(secretsInUse.getStore() ?? []), ...alsoHide]
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      Buffer.from(secret).toString('base64'),
    ])
    .sort((a, b) => b.length - a.length);
  const withoutKnown = spellings.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  return SECRET_SHAPES.reduce(
    (rest, [shape, replacement]) => rest.replace(shape, replacement),
    withoutKnown.slice(0, LONGEST_TEXT),
  );
}

/** Whether a text has something of a credential's shape, such as a URL with a password. */
export const looksSecret = (text: string): boolean =>
  SECRET_SHAPES.some(([shape]) => text.search(shape) >= 0);

// Every pass asks for the same ones.
const fingerprints = new LRUCache<string, string>({ max: 5000 });

/** Tells whether a secret has changed. It is salted and slow, since people choose guessable ones. */
export async function secretFingerprint(secret: string, salt: string): Promise<string> {
  const key = createHash('sha256')
    .update(JSON.stringify([secret, salt]))
    .digest('hex');
  const slowly = promisify<string, string, number, Buffer>(scrypt);
  const fingerprint = fingerprints.get(key) ?? (await slowly(secret, salt, 6)).toString('hex');
  fingerprints.set(key, fingerprint);
  return fingerprint;
}
