// The key that signs an account's users, as a credential that rotates. Accounts list and unlist it by the rotation's record.
import { SECRET, type Secret } from '../../src/api/builtin.ts';
import type { Account, SigningKey } from '../../src/api/nats/account-schema.ts';
import * as kinds from '../../src/api/nats/kinds.ts';
import { nodeUnavailable } from '../../src/api/nats/nodes.ts';
import type { User } from '../../src/api/nats/user-schema.ts';
import { stall, tried, unlessProblem, type Problem } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { secretData } from '../../src/clients/kube/secrets.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { decodeJwt } from '../../src/clients/nats/jwt.ts';
import { createKey, parseKey, type Key } from '../../src/clients/nats/keys.ts';
import { consentTo } from '../../src/plan/consent.ts';
import { servedId } from '../../src/plan/nats/account-id.ts';
import { listsKey } from '../../src/plan/nats/admission.ts';
import { listedKeyOf, refersToKey } from '../../src/plan/nats/listed-keys.ts';
import { formerSystemsOf } from '../../src/plan/nats/marks.ts';
import { retiringKeys, signerRotationOf } from '../../src/plan/nats/rotating-keys.ts';
import { secretOf } from '../../src/plan/nats/secrets.ts';
import * as plan from '../../src/plan/nats/signer-rotation.ts';
import { owns } from '../../src/plan/ownership.ts';
import { recordStatus } from '../core/ownership.ts';
import type { Credential, Issued } from '../core/rotation/credential.ts';
import { restrict } from './access.ts';
import { findKeys, keyIn } from './account-keys.ts';
import { servedUnder } from './account-owners.ts';
import { homeOf } from './home.ts';
import { admits } from './proof.ts';
import type { System } from './resolver.ts';
import { mapAll, mapSome, withAccountId, type Services } from './services.ts';

const { ACCOUNT, DEFAULT_KEY, SIGNING_KEY, USER, USER_ACCOUNT_ID, isObserved } = kinds;

/** What differs between an Account's own signing key and an AccountSigningKey. */
interface Source<Owner> {
  secretOf(owner: Owner): Promise<Secret | undefined>;
  /** The served Accounts whose users it signs. */
  accountsOf(owner: Owner): Promise<Account[]>;
  obstacleTo(owner: Owner, key: string): Promise<Problem | undefined>;
  isFound?(owner: Owner): boolean;
  /** After the Secret has the new key. */
  stored?(owner: Owner, key: string): Promise<unknown>;
  /** Absent where the Accounts' own runs take the old key out. */
  unlist?(owner: Owner): Promise<unknown>;
}

const idOf = (account: Account): string => servedId(account) ?? '';

function keyOf({ id, material }: Issued): Key {
  const key = parseKey(material.seed ?? '', 'account');
  if (key?.publicKey === id) return key;
  throw stall('InvalidKey', `The Secret of the rotation no longer has the seed of ${id}. Delete it.`);
}

/** Its own, and those that it has been migrated from. */
async function systemsOf(services: Services, account: Account): Promise<System[]> {
  const former = await mapSome(formerSystemsOf(account), (uid) => services.resolver.withUid(uid));
  return [(await homeOf(services, account)).system, ...former.filter((system) => !!system)];
}

/** Untracked, or each of a thousand Users would wake the key's owner as it is issued anew. */
async function usersOf(services: Services, accounts: Account[]): Promise<User[]> {
  const list = (account: Account): Promise<User[]> =>
    withAccountId(services, [USER, USER_ACCOUNT_ID], idOf(account), {
      namespace: account.metadata.namespace,
    });
  return (await untracked(() => mapSome(accounts, list))).flat();
}

const allAccounts = async ({ kube, namespace }: Services): Promise<Account[]> =>
  (await untracked(() => kube.list<Account>(ACCOUNT, { namespace }))).filter(servedId);

/** Those that hold an activation token by one of these keys. Another tool has made it: Authloom's are by the root key. */
async function importersOf(services: Services, exporter: Account, keys: string[]): Promise<Account[]> {
  if (!exporter.status?.claims?.exports?.some(({ tokenReq }) => tokenReq)) return [];
  const { provider } = await homeOf(services, exporter);
  const importers = (await allAccounts(services)).filter(({ status }) =>
    status?.claims?.imports?.some(({ account }) => account === idOf(exporter)),
  );
  const holding = await mapSome(importers, async (importer) =>
    (await provider.getAccount(idOf(importer)))?.nats.imports?.some(({ token = '' }) =>
      keys.includes(decodeJwt(token)?.iss ?? ''),
    ),
  );
  return importers.filter((_, at) => holding[at]);
}

function signerCredential<Owner extends Account | SigningKey>(
  services: Services,
  source: Source<Owner>,
): Credential<Owner> {
  /** The Secret, if something that syncs it has put one of these keys back. */
  async function revertedTo(owner: Owner, keys: string[]): Promise<string | undefined> {
    const secret = unlessProblem(await tried(() => source.secretOf(owner)));
    const key = secret && unlessProblem(tried(() => keyIn(secret).publicKey));
    return secret && keys.includes(key ?? '') ? describe(SECRET, secret.metadata) : undefined;
  }

  return {
    name: kinds.SIGNER,
    noun: 'signing key',
    system: 'NATS',
    needsNoConsent: true,

    async inUse(owner) {
      const secret = await source.secretOf(owner);
      if (!secret) return undefined;
      const { publicKey: id, seed } = keyIn(secret);
      return {
        id,
        holder: {},
        material: { seed },
        secret: pathOf(secret.metadata),
        issuedAt: secret.metadata.creationTimestamp,
        found: source.isFound?.(owner),
        obstacle: (await source.obstacleTo(owner, id))?.facts,
      };
    },

    async issue(owner) {
      for (const account of plan.isAfterLeak(owner) ? [] : await source.accountsOf(owner)) {
        const { system, silent } = await (await homeOf(services, account)).provider.copiesOf(idOf(account));
        if (silent.length > 0)
          throw nodeUnavailable(system, silent, 'it would refuse the creds of a new key');
      }
      const { publicKey: id, seed } = createKey('account');
      // An Account lists its own next key in this very run, and other objects' in theirs.
      return { id, material: { seed }, notBefore: source.unlist && new Date().toISOString() };
    },

    async works(owner, issued) {
      const proofs = await mapSome(await source.accountsOf(owner), async (account) => {
        // Its Users go by its status.
        if (!account.status?.claims?.signingKeys?.some(({ key }) => key === issued.id)) return false;
        return admits((await homeOf(services, account)).provider, idOf(account), keyOf(issued));
      });
      return proofs.every(Boolean);
    },

    async store(owner, issued) {
      const data = secretData({ [DEFAULT_KEY]: keyOf(issued).seed });
      await retryOnConflict(async () => {
        const secret = await source.secretOf(owner);
        if (!secret) throw superseded();
        const metadata = { resourceVersion: secret.metadata.resourceVersion };
        await services.kube.patch(SECRET, secret.metadata, { metadata, data });
      });
      await source.stored?.(owner, issued.id);
    },

    async awaited(owner) {
      const [old, accounts] = [retiringKeys(signerRotationOf(owner)), await source.accountsOf(owner)];
      const reverted = await revertedTo(owner, old);
      if (reverted)
        return `${reverted}, which has the old one again. Stop what restores it, and put a new seed there`;
      const held = accounts.filter((account) => kinds.annotationOf(account, kinds.HOLD));
      if (held.length > 0) return `the target of the SystemMigration that holds ${plan.namesOf(held)}`;
      const importers = await mapSome(accounts, (account) => importersOf(services, account, old));
      const behind = [...plan.usersSignedBy(await usersOf(services, accounts), old), ...importers.flat()];
      return plan.namesOf(behind) || undefined;
    },

    async reachedAt(owner) {
      const users = await usersOf(services, await source.accountsOf(owner));
      return plan.lastSignerChange(plan.usersSignedBy(users, [signerRotationOf(owner).id]));
    },

    async revoke(owner, { id }) {
      await source.unlist?.(owner);
      // Without the record of its end, it would be listed again.
      const reverted = !owner.metadata.deletionTimestamp && (await revertedTo(owner, [id]));
      if (!reverted) return;
      const message = `${reverted} has the revoked key ${id} again. Stop what restores it, and put a new seed there.`;
      throw stall('KeyRestored', message);
    },

    async isRefused(owner, { id }) {
      // One that was never stored has signed nothing, and is unlisted once it is off the record.
      if (id === signerRotationOf(owner).next?.id) return true;
      const managed = (await source.accountsOf(owner)).filter((account) => !isObserved(account));
      for (const account of managed)
        for (const system of await systemsOf(services, account)) {
          const { all, silent } = await (await system.open()).copiesOf(idOf(account));
          if (all.some((copy) => listsKey(copy, id))) return false;
          if (silent.length > 0) throw nodeUnavailable(system.name, silent, `it may still accept ${id}`);
        }
      return true;
    },
  };
}

export const accountCredential = (services: Services): Credential<Account> =>
  signerCredential<Account>(services, {
    secretOf: async (account) =>
      account.status?.claimsHash ? (await findKeys(services, account))?.secrets[1] : undefined,
    accountsOf: async (account) => [account].filter(servedId),
    isFound: (account) => !owns(account, { made: !account.status?.found }),
    async obstacleTo(account, key) {
      // At its first pass after nauth's, only the keys prove the label.
      const id = kinds.labelledId(account) ?? '';
      const twins = (await servedUnder(services, id)).filter(
        ({ metadata }) => metadata.uid !== account.metadata.uid,
      );
      return plan.ownKeyObstacle(account, { id, key, twins });
    },
    unlist: async (account) =>
      mapAll(servedId(account) ? await systemsOf(services, account) : [], (system) =>
        restrict(services, system, idOf(account), account),
      ),
  });

export function signingKeyCredential(services: Services): Credential<SigningKey> {
  const { kube } = services;
  async function accountsOf(key: SigningKey): Promise<Account[]> {
    const listing = (await allAccounts(services)).filter(
      (account) =>
        refersToKey(account, key.metadata) &&
        consentTo(listedKeyOf(account, key.metadata, key).use) !== 'Refused',
    );
    // Read by name too, so that a change in one of these wakes the key.
    return (await mapSome(listing, ({ metadata }) => kube.get<Account>(ACCOUNT, metadata))).filter(
      (one) => !!one,
    );
  }
  return signerCredential<SigningKey>(services, {
    secretOf: (key) => kube.get<Secret>(SECRET, secretOf(key)),
    accountsOf,
    obstacleTo: async (key, publicKey) => plan.listedKeyObstacle(key, publicKey, await accountsOf(key)),
    stored: (key, publicKey) => recordStatus(kube, SIGNING_KEY, key, { publicKey }, { anyGeneration: true }),
  });
}
