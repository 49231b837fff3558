// The three credentials that the chart's setup makes, and what their Secrets tell of them.
import { ISSUED, RELEASE_LABEL, type CredentialName } from '../../api/authstack/kinds.ts';
import type { CredentialFacts } from '../../api/authstack/status.schema.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { digest } from '../../api/fingerprint.ts';
import { describe, lastWriteOf, matchesLabels } from '../../api/resource.ts';
import { rotationsOf, type Retiring } from '../../api/rotation.ts';
import { secretNamed, type Caller, type Observation } from './observation.ts';
import type { Stack } from './stack.ts';
import { textAt, valueAt } from './values.ts';

/** kubectl keeps a copy of what it has applied here, the credential included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
export const MADE_BY_SETUP = { 'app.kubernetes.io/managed-by': 'Zitadel' };
/** The field manager of `pat renew`, when that wrote the Secret itself. */
const RENEW = 'authloom-cli';

export const NOUNS: Record<CredentialName, string> = {
  adminPat: 'admin PAT',
  adminKey: 'admin key',
  loginPat: 'login PAT',
};

export const typeOfCredential = (name: CredentialName): Caller['type'] =>
  name === 'adminKey' ? 'key' : 'pat';

export const slotOf = (stack: Stack, name: CredentialName): { secret: string; key: string } =>
  ({
    adminPat: { secret: stack.patSecret, key: 'pat' },
    adminKey: { secret: stack.admin, key: `${stack.admin}.json` },
    loginPat: { secret: stack.loginSecret, key: 'pat' },
  })[name];

export const describeSlot = (stack: Stack, name: CredentialName): string =>
  describe(SECRET, { name: slotOf(stack, name).secret, namespace: stack.namespace });

/** With the bootstrap off, only a PAT is supplied. */
export function credentialsOf({ stack, object }: Observation): CredentialName[] {
  if (!stack.bootstraps) return ['adminPat'];
  const hasLoginPat = object.status?.bootstrap?.loginClientPatSecretRef;
  return hasLoginPat ? ['adminPat', 'adminKey', 'loginPat'] : ['adminPat', 'adminKey'];
}

export const fingerprintOf = (value: string): string => digest(value.trim());

export function jsonIn(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A credential in its Secret. */
export interface Stored {
  secret: Secret;
  key: string;
  value: string;
}

export function storedIn(seen: Observation, name: CredentialName): Stored | undefined {
  const { secret: secretName, key } = slotOf(seen.stack, name);
  const secret = secretNamed(seen, secretName);
  const value = seen.valueIn(secret, key)?.trim();
  return secret && value ? { secret, key, value } : undefined;
}

const NOTED = ['fingerprint', 'id', 'userId', 'issuedAt', 'expiresAt', 'instance'];

/** What a rotation has noted on the Secret, unless the value has been replaced since. */
export function issuedFactsOf(stored?: Stored): (CredentialFacts & { instance?: string }) | undefined {
  const noted = jsonIn(stored?.secret.metadata.annotations?.[ISSUED]);
  const [fingerprint, id, userId, issuedAt, expiresAt, instance] = NOTED.map((field) => textAt(noted, field));
  if (!stored || !id || !userId || fingerprint !== fingerprintOf(stored.value)) return undefined;
  return { fingerprint, id, userId, issuedAt, expiresAt, instance };
}

/** The API server lists as a field's managers only those who wrote the value that it has now. */
function writersOf({ secret, key }: Stored): NonNullable<Secret['metadata']['managedFields']> {
  const owns = (data: unknown): boolean => !!data && `f:${key}` in (data as object);
  return secret.metadata.managedFields?.filter(({ fieldsV1 }) => owns(valueAt(fieldsV1, 'f:data'))) ?? [];
}

/** A time, in whole seconds, at which the Secret had its value already. */
export function writtenAt(stored: Stored): number {
  const times = writersOf(stored).flatMap(({ time }) => (time ? Date.parse(time) : []));
  return times.length > 0 ? Math.min(...times) : lastWriteOf(stored.secret);
}

export type Writer = 'rotation' | 'renew' | 'setup' | 'someone';

/** Labels and annotations outlast the value that they were written with, so they alone prove nothing. */
export function writerOf(stack: Stack, stored: Stored): Writer {
  const { secret, key } = stored;
  if (issuedFactsOf(stored)) return 'rotation';
  if (writersOf(stored).some(({ manager }) => manager === RENEW)) return 'renew';
  const applied = jsonIn(secret.metadata.annotations?.[LAST_APPLIED]) as Partial<Secret> | undefined;
  const isSetups = matchesLabels(applied?.metadata?.labels, {
    ...MADE_BY_SETUP,
    [RELEASE_LABEL]: stack.release,
  });
  return isSetups && applied?.data?.[key] === secret.data?.[key] ? 'setup' : 'someone';
}

/** Those that a rotation has replaced, and that still work. */
export const retiringOf = ({ object }: Observation, name: CredentialName): Retiring[] =>
  rotationsOf(object)[name]?.retiring ?? [];
