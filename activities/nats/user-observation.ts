import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { digest } from '../../src/api/fingerprint.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, CREDS_KEY, URL_KEY, beside } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { tried, type Problem } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { secretValue } from '../../src/clients/kube/secrets.ts';
import { nowInSeconds, parseCreds, type Creds } from '../../src/clients/nats/jwt.ts';
import type { Key } from '../../src/clients/nats/keys.ts';
import { servedId } from '../../src/plan/nats/account-id.ts';
import { keyNotReady, signerSecretOf } from '../../src/plan/nats/listed-keys.ts';
import { keysReplacedBy, signerRotationOf } from '../../src/plan/nats/rotating-keys.ts';
import { secretOf } from '../../src/plan/nats/secrets.ts';
import type { SeenUser } from '../../src/plan/nats/user-plan.ts';
import { observeListedKey } from './account-inputs.ts';
import { keyIn, requireKeys } from './account-keys.ts';
import type { Services } from './services.ts';

export const credsIn = (secret?: Secret): Creds | undefined =>
  parseCreds(secretValue(secret, CREDS_KEY) ?? '');

type Signer = Key & { replaces: string[] };

const signerFor = (owner: KubeObject | undefined, key: Key): Signer => ({
  ...key,
  replaces: keysReplacedBy(signerRotationOf(owner), key.publicKey),
});

async function signerOf(services: Services, user: User, account: Account): Promise<Signer> {
  const ref = user.spec.signingKeyRef;
  if (!ref) return signerFor(account, (await requireKeys(services, account)).sign);
  // The key may be another account's, and anyone can write that account's ID into the label.
  if (!servedId(account)) await requireKeys(services, account);
  const listed = await observeListedKey(services.kube, account, ref);
  const secret = await services.kube.get<Secret>(SECRET, signerSecretOf(account, listed));
  if (!secret) throw keyNotReady(listed.use.shared);
  return signerFor(listed.ready, keyIn(secret));
}

export async function observeUser(
  services: Services,
  user: User,
): Promise<Omit<SeenUser, 'signer'> & { signer?: Signer | Problem; creds?: Creds }> {
  const [account, secret] = await Promise.all([
    services.kube.get<Account>(ACCOUNT, beside(user, { name: user.spec.accountName })),
    services.kube.get<Secret>(SECRET, secretOf(user)),
  ]);
  const signer = account && (await tried(() => signerOf(services, user, account)));
  const creds = credsIn(secret);
  const url = secretValue(secret, URL_KEY);
  const stored = { current: creds?.claims, jwtLength: creds?.jwt.length, urlDigest: url && digest(url) };
  return { account, signer, secret, creds, ...stored, now: nowInSeconds() };
}
