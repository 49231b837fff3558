import { NO_NATS_LIMITS } from '../../src/api/nats/claims.ts';
import { issueCreds, nowInSeconds, type Creds } from '../../src/clients/nats/jwt.ts';
import { createKey, type Key } from '../../src/clients/nats/keys.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { isCalledOut, isConfined, refusalBy, scopeOf } from '../../src/plan/nats/admission.ts';

const TRIAL_LIFE_SECONDS = 600;

/** Creds that never leave this process. A scoped key's user may have no rights of its own. */
function trialCreds(id: string, signer: Key, { key = createKey('user'), scoped = false }): Creds {
  const [iat, none] = [nowInSeconds(), { deny: ['>'] }];
  const nats = { issuer_account: id, ...(!scoped && { ...NO_NATS_LIMITS, pub: none, sub: none }) };
  const claims = { name: 'authloom', iss: signer.publicKey, iat, exp: iat + TRIAL_LIFE_SECONDS, nats };
  return issueCreds(claims, key, signer);
}

/**
 * Every node that answers must have a JWT that admits the creds, and one must let them log in. Where they are not meant for
 * the worker, the same two keys log in without those limits. A scope's limits and an auth callout cannot be left out, so
 * there the JWTs are all the proof. Without `given`, it tries a user of its own.
 */
export async function admits(provider: Provider, id: string, signer: Key, given?: Creds): Promise<boolean> {
  const { all } = await provider.copiesOf(id);
  const [live] = all;
  if (!live) return false;
  const scoped = !!scopeOf(live, signer.publicKey);
  const creds = given ?? trialCreds(id, signer, { scoped });
  if (all.some((copy) => refusalBy(copy, creds.claims))) return false;
  if (isCalledOut(live, creds.claims) || (await provider.traffic.admits(creds))) return true;
  if (!isConfined(live, creds.claims)) return false;
  return scoped || provider.traffic.admits(trialCreds(id, signer, { key: creds.key }));
}
