// A User's creds as a credential that rotates. They end as all its earlier creds do: by the Account's record and push.
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, CREDS_KEY, USER, USER_CREDS, USER_ID, beside } from '../../src/api/nats/kinds.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { required, stall, wait } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { formatCreds, nowInSeconds, parseCreds, type Creds } from '../../src/clients/nats/jwt.ts';
import { createKey } from '../../src/clients/nats/keys.ts';
import { isCalledOut, refusalBy } from '../../src/plan/nats/admission.ts';
import { holderOf } from '../../src/plan/nats/earlier-creds.ts';
import { secretOf } from '../../src/plan/nats/secrets.ts';
import { BLOCKED } from '../../src/plan/nats/signer-rotation.ts';
import { rotationObstacle, surveyUser } from '../../src/plan/nats/user-plan.ts';
import { areEnded, rotatedEndings, unrecorded } from '../../src/plan/nats/user-revocation.ts';
import type { Credential, Issued } from '../core/rotation/credential.ts';
import { homeOf } from './home.ts';
import { ownSecret, writeOwned } from './owned-secret.ts';
import { admits } from './proof.ts';
import { mapAll, type Services } from './services.ts';
import { credsIn, observeUser } from './user-observation.ts';
import { observeRecords, recordRevocation } from './user-revocation.ts';

function credsOf({ id, material }: Issued): Creds {
  const creds = parseCreds(material[CREDS_KEY] ?? '');
  if (creds?.claims.sub === id) return creds;
  throw stall('InvalidCreds', `The Secret of the rotation no longer has the creds of ${id}. Delete it.`);
}

export function userCredential(services: Services): Credential<User> {
  const { kube } = services;
  return {
    name: USER_CREDS,
    noun: 'user key',
    system: 'NATS',

    async inUse(user) {
      // Creds that it has only found give its own plan a step or a problem, which goes first.
      const secret = await kube.get<Secret>(SECRET, secretOf(user));
      const creds = credsIn(secret);
      if (!secret || !creds) return undefined;
      const account = await kube.get<Account>(ACCOUNT, beside(user, { name: user.spec.accountName }));
      return {
        id: creds.claims.sub,
        holder: holderOf(user, creds.claims),
        material: { [CREDS_KEY]: formatCreds(creds) },
        secret: pathOf(secret.metadata),
        // Not the JWT's time: edits and new signing keys renew that, and would put the schedule off for ever.
        issuedAt: secret.metadata.creationTimestamp,
        expiresAt: USER.expiresAt?.(user),
        expiryFixed: true,
        obstacle: rotationObstacle(user, account, nowInSeconds())?.facts,
      };
    },

    earlier: ({ status }) =>
      status?.earlierCreds?.map(({ key, validUntil }) => ({ id: key, until: validUntil })) ?? [],

    async issue(user, { accountId = '' }) {
      const seen = await observeUser(services, user);
      const { wanted, creds: plan } = surveyUser(user, seen);
      const [{ account, now }, signer] = [seen, required(seen.signer)];
      if (!account || !signer || plan.action !== 'keep') throw superseded();
      const { provider } = await homeOf(services, account);
      const creds = await provider.issueUser({ ...wanted, iat: now }, createKey('user'), signer);
      // A key that fails its proof costs the account a revocation, so what is known to fail is not tried.
      const live = await provider.getAccount(accountId);
      const refusal = live ? refusalBy(live, creds.claims) : 'is missing';
      if (refusal)
        throw wait(
          BLOCKED,
          `The JWT of ${describe(ACCOUNT, account.metadata)} ${refusal}. See its conditions.`,
        );
      const material = { [CREDS_KEY]: formatCreds(creds) };
      return { id: creds.claims.sub, material, expiresAt: USER.expiresAt?.(user) };
    },

    async works(user, issued) {
      const [seen, creds] = [await observeUser(services, user), credsOf(issued)];
      const [{ account, current }, signer] = [seen, required(seen.signer)];
      // An edit or a revocation has overtaken them.
      const isStale = surveyUser(user, { ...seen, current: creds.claims }).creds.action !== 'keep';
      if (!account || !signer || !current || isStale) throw superseded();
      const [{ provider }, id = ''] = [await homeOf(services, account), issued.holder.accountId];
      // An auth service's new key must be exempt from its own callout, as the old one is.
      const { all } = await provider.copiesOf(id);
      if (all.some((copy) => isCalledOut(copy, creds.claims) && !isCalledOut(copy, current))) return false;
      return admits(provider, id, signer, creds);
    },

    async store(user, issued) {
      const values = { [CREDS_KEY]: formatCreds(credsOf(issued)) };
      await retryOnConflict(async () => {
        const secret = await ownSecret(kube, user);
        if (!secret && (await kube.get(SECRET, secretOf(user)))) throw superseded();
        await writeOwned(kube, user, secret, values);
      });
      await kube.patch(USER, user.metadata, { metadata: { labels: { [USER_ID]: issued.id } } });
    },

    async revoke(user, old) {
      const endings = rotatedEndings(user, old, nowInSeconds());
      const due = unrecorded(endings, await observeRecords(services, user, endings));
      await mapAll(due, (revocation) => recordRevocation(services, user, revocation));
    },

    async isRefused(user, old) {
      const endings = rotatedEndings(user, old, nowInSeconds());
      return areEnded(endings, await observeRecords(services, user, endings));
    },
  };
}
