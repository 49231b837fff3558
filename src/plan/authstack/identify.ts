// Which of Zitadel's credentials a Secret holds. A key says so itself. A PAT does not, so the others are ruled out.
import { EXPIRES_AT, type CredentialName } from '../../api/authstack/kinds.ts';
import type { CredentialFacts } from '../../api/authstack/status.schema.ts';
import { stall } from '../../api/problem.ts';
import { accessOf, caOf } from './access.ts';
import * as secrets from './bootstrap-secrets.ts';
import type { Caller, Listed, Observation } from './observation.ts';
import { reachableStack } from './serving.ts';
import { textAt } from './values.ts';

/** How far the clock of Zitadel's database may be ahead of the API server's. */
const SKEW_MS = 300_000;
const REFUSED_POLL_MS = 30_000;

export const timeOf = (time: number): string => new Date(time).toISOString().replace('.000Z', 'Z');

export const callerWith = (seen: Observation, name: CredentialName, value: string): Caller => ({
  access: accessOf(reachableStack(seen), caOf(seen)),
  type: secrets.typeOfCredential(name),
  value,
});

/** With the PAT or, where that has expired or is lost, with the key. */
export function adminIn(seen: Observation): Caller {
  const { stack } = seen;
  for (const name of ['adminPat', 'adminKey'] as const) {
    const stored = secrets.storedIn(seen, name);
    const caller = stored && callerWith(seen, name, stored.value);
    if (caller && seen.userOf(caller)) return caller;
  }
  throw stall(
    'AdminRefused',
    `Zitadel accepts neither a PAT in ${secrets.describeSlot(stack, 'adminPat')} nor a key in ${secrets.describeSlot(stack, 'adminKey')}. Put a PAT of an IAM_OWNER into the first.`,
    REFUSED_POLL_MS,
  );
}

export interface Evidence {
  writer: secrets.Writer;
  writtenAt: number;
  /** The expiry that the Secret's annotation gives. */
  stated: number;
  now: number;
}

/** Those of a user's tokens that a working PAT may be. It is never guessed: all that fit are given. */
export function candidatesAmong(tokens: Listed[], { writer, writtenAt, stated, now }: Evidence): Listed[] {
  const live = tokens.filter(({ expiresAt }) => expiresAt > now);
  const narrow = (some: Listed[], fits: (token: Listed) => boolean): Listed[] =>
    some.some(fits) ? some.filter(fits) : some;
  const older = narrow(live, ({ issuedAt }) => issuedAt <= writtenAt + SKEW_MS);
  if (writer === 'renew') return narrow(older, ({ expiresAt }) => expiresAt === stated);
  // The setup makes the user with its first token, and stores that at once.
  return writer === 'setup' ? narrow(older, ({ issuedAt }) => issuedAt < writtenAt + 1000) : older;
}

type Found = Omit<CredentialFacts, 'fingerprint'>;

const datesOf = ({ issuedAt, expiresAt }: Listed): Pick<Found, 'issuedAt' | 'expiresAt'> => ({
  issuedAt: timeOf(issuedAt),
  expiresAt: timeOf(expiresAt),
});

function lookUpPat(seen: Observation, name: CredentialName, stored: secrets.Stored): Found | undefined {
  const caller = callerWith(seen, name, stored.value);
  const userId = seen.userOf(caller);
  if (!userId) return undefined;
  const candidates = candidatesAmong(
    seen.issuedTo(name === 'adminPat' ? caller : adminIn(seen), userId, 'pat'),
    {
      writer: secrets.writerOf(seen.stack, stored),
      writtenAt: secrets.writtenAt(stored),
      stated: Date.parse(stored.secret.metadata.annotations?.[EXPIRES_AT] ?? ''),
      now: seen.now,
    },
  );
  // Of several, the first to expire counts, so that no warning comes late.
  const [first] = candidates.toSorted((a, b) => a.expiresAt - b.expiresAt);
  const ids = candidates.map(({ id }) => id).sort();
  return {
    userId,
    ...(first && datesOf(first)),
    ...(ids.length === 1 ? { id: ids[0] } : { candidates: ids }),
  };
}

/** All that a key's file says of it. */
export function keyFactsOf({ value }: secrets.Stored): Found | undefined {
  const [id, userId, expiry] = ['keyId', 'userId', 'expirationDate'].map((field) =>
    textAt(secrets.jsonIn(value), field),
  );
  const expiresAt = Date.parse(expiry ?? '');
  return id && userId ? { id, userId, expiresAt: expiresAt ? timeOf(expiresAt) : undefined } : undefined;
}

function lookUpKey(seen: Observation, stored: secrets.Stored): Found | undefined {
  const file = keyFactsOf(stored);
  const listed = file && seen.issuedTo(adminIn(seen), file.userId, 'key').find(({ id }) => id === file.id);
  return file && { ...file, ...(listed && datesOf(listed)) };
}

/** Without asking Zitadel. One whose Secret is lost is remembered, so that it can be revoked. */
export function knownFactsOf(seen: Observation, name: CredentialName): CredentialFacts | undefined {
  const stored = secrets.storedIn(seen, name);
  const { instance: _instance, ...issued } = secrets.issuedFactsOf(stored) ?? {};
  if ('id' in issued) return issued as CredentialFacts;
  const remembered = seen.object.status?.bootstrapCredentials?.[name];
  return !stored || remembered?.fingerprint === secrets.fingerprintOf(stored.value) ? remembered : undefined;
}

/** Zitadel is asked once for each value. Undefined for one that it refuses, and that was never seen to work. */
export function factsOf(seen: Observation, name: CredentialName): CredentialFacts | undefined {
  const [stored, known] = [secrets.storedIn(seen, name), knownFactsOf(seen, name)];
  if (!stored || known?.id) return known;
  const found = name === 'adminKey' ? lookUpKey(seen, stored) : lookUpPat(seen, name, stored);
  const supplied = secrets.writerOf(seen.stack, stored) === 'someone' || undefined;
  return found ? { fingerprint: secrets.fingerprintOf(stored.value), supplied, ...found } : known;
}
