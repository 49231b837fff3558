import { SECRET, type Secret } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { waitFor } from '../../api/problem.ts';
import { describe, type Name } from '../../api/resource.ts';
import { conceal } from '../secrecy.ts';
import type { Kube } from './kube.ts';

export interface SecretKey extends Name {
  key: string;
}

/** The key's text as stored, concealed from error messages. */
export function secretValue(secret: Secret | undefined, key: string): string | undefined {
  const encoded = secret?.data?.[key];
  return encoded ? conceal(Buffer.from(encoded, 'base64').toString()) : undefined;
}

export function secretData(values: Record<string, string>): Record<string, string> {
  const encode = (value: string): string => Buffer.from(conceal(value)).toString('base64');
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, encode(value)]));
}

/** Waits for a missing Secret or key. `purpose` says what needs it, such as the field that names it. */
export async function requireSecret(kube: Kube, where: SecretKey, purpose: string): Promise<string> {
  const secret = await kube.get<Secret>(SECRET, where);
  const value = secretValue(secret, where.key);
  if (value !== undefined) return value;
  const named = `${describe(SECRET, where)} (${purpose})`;
  throw waitFor(
    objectKey(SECRET, where),
    'SecretMissing',
    secret
      ? `${named} has no value for the key "${where.key}". Add it.`
      : `${named} does not exist. Create it with the key "${where.key}".`,
  );
}
