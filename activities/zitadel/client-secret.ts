import { LRUCache } from 'lru-cache';
import { digest } from '../../src/api/fingerprint.ts';
import { plansMany } from '../../src/clients/shared-reads.ts';
import { tryClientSecret, type Verdict } from '../../src/clients/zitadel/client-secret.ts';
import { secretToTry, type FoundApp } from '../../src/plan/zitadel/oidc-app.ts';
import type { Seen } from '../../src/plan/zitadel/owned.ts';
import type { Secrets } from '../../src/plan/zitadel/secret.ts';
import type { Session } from './session.ts';

/** A new secret moves the app's sequence, so a sweep need not ask again while that and the Secret stay the same. */
const accepted = new LRUCache<string, true>({ maxSize: 50_000, sizeCalculation: () => 1 });

/** What Zitadel says to the client secret in the Secret. Undefined if there is none to try. */
export async function verdictOn(
  session: Session,
  secrets: Secrets,
  seen: Pick<Seen<FoundApp>, 'found' | 'origin'>,
): Promise<Verdict | undefined> {
  const [{ found }, secret] = [seen, secretToTry(secrets, seen)];
  if (!found || !secret) return undefined;
  const key = digest([session.instanceId, found.clientId, found.sequence, secret]);
  if (plansMany() && accepted.get(key)) return 'accepted';
  const verdict = await tryClientSecret(session.zitadel.endpoint, found.clientId, secret);
  if (verdict === 'accepted') accepted.set(key, true);
  else accepted.delete(key);
  return verdict;
}
