// Tries a stored credential on Zitadel, since no read tells whether it works.
import { LRUCache } from 'lru-cache';
import { digest } from '../../src/api/fingerprint.ts';
import { plansMany } from '../../src/clients/shared-reads.ts';
import { subjectOf, tryClientSecret, type Verdict } from '../../src/clients/zitadel/verdicts.ts';
import { secretToTry, type FoundApp } from '../../src/plan/zitadel/oidc-app.ts';
import type { Seen } from '../../src/plan/zitadel/owned.ts';
import { storedIn, type Secrets } from '../../src/plan/zitadel/secret.ts';
import type { Session } from './session.ts';
import { userWithId } from './users.ts';

// Not for ever: Zitadel also answers 200 when it could not look the client up.
const REMEMBERED_MS = 3_600_000;
const accepted = new LRUCache<string, true>({
  ttl: REMEMBERED_MS,
  maxSize: 50_000,
  sizeCalculation: () => 1,
});

/** What ends a credential moves the sequence of its app or user, so a sweep asks again early only once that or the value has changed. */
async function remembered(
  { instanceId }: Session,
  facts: unknown[],
  ask: () => Promise<Verdict>,
): Promise<Verdict> {
  const key = digest([instanceId, ...facts]);
  if (plansMany() && accepted.get(key)) return 'accepted';
  const verdict = await ask();
  if (verdict === 'accepted') accepted.set(key, true);
  else accepted.delete(key);
  return verdict;
}

/** Undefined if the Secret has none to try. */
export async function clientSecretVerdict(
  session: Session,
  secrets: Secrets,
  seen: Pick<Seen<FoundApp>, 'found' | 'origin'>,
): Promise<Verdict | undefined> {
  const [{ found }, secret] = [seen, secretToTry(secrets, seen)];
  if (!found || !secret) return undefined;
  const { clientId, sequence } = found;
  return remembered(session, [clientId, sequence, secret], () =>
    tryClientSecret(session.zitadel.endpoint, clientId, secret),
  );
}

export async function tokenVerdict(session: Session, secrets: Secrets, userId?: string): Promise<Verdict> {
  const token = storedIn(secrets)?.secret.trim() ?? '';
  const sequence = (await userWithId(session, userId))?.details?.sequence.toString();
  return remembered(session, [userId, sequence, token], async () =>
    (await subjectOf(session.zitadel.endpoint, token)) === userId ? 'accepted' : 'refused',
  );
}
