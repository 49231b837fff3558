import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import type { Provider } from '../../src/clients/nats/provider.ts';
import { isLockedOut, lockedOut } from '../../src/plan/nats/account.ts';
import { differences } from '../../src/plan/nats/compare.ts';
import { hasManaged } from '../../src/plan/nats/ownership.ts';
import { load } from '../core/module.ts';
import { stillAllowed } from './account-claims.ts';
import { signingKeysFor } from './account-inputs.ts';
import { surveyAccount } from './account-survey.ts';
import { importCheckFor } from './import-consent.ts';
import { orProblem, type Services } from './services.ts';

export type PausedAccountReads = {
  /** The fields of the JWT that hold a use which has been withdrawn. */
  findWithdrawnNatsUses(ref: Ref): Promise<string[]>;
};
export type PausedAccountEffects = { endWithdrawnNatsUses(ref: Ref): Promise<void> };

interface Withdrawal {
  provider: Provider;
  allowed: AccountClaims;
  fields: string[];
}

/** The server's JWT less what other namespaces have withdrawn. Nothing of the spec gets into it. */
async function withdrawalOf(services: Services, account: Account): Promise<Withdrawal | undefined> {
  const { home, id, live, wanted, refused, twins } = await surveyAccount(services, account);
  if (!id || !live || !wanted || !hasManaged(account, id)) return undefined;
  const to = (allowed: AccountClaims): Withdrawal => ({
    provider: home.provider,
    allowed,
    fields: differences(live, allowed),
  });
  if (refused) return isLockedOut(wanted) ? to(lockedOut(live)) : undefined;
  // The imports and keys may be the twin's.
  if (twins.length > 0) return undefined;
  const check = importCheckFor(services, account, { id, live });
  return to((await stillAllowed(live, check, await signingKeysFor(services.kube, account))).claims);
}

export function pausedAccountActivities(services: Services): {
  reads: PausedAccountReads;
  effects: PausedAccountEffects;
} {
  const read = (ref: Ref): Promise<Account> => load(services.kube, ACCOUNT, ref);
  return {
    reads: {
      async findWithdrawnNatsUses(ref) {
        const account = await read(ref);
        // An Account is often paused because something is wrong. The sweep covers what cannot be seen here.
        const withdrawal = await orProblem(() => withdrawalOf(services, account));
        return withdrawal instanceof Problem ? [] : (withdrawal?.fields ?? []);
      },
    },
    effects: {
      async endWithdrawnNatsUses(ref) {
        const withdrawal = await withdrawalOf(services, await read(ref));
        if (withdrawal?.fields.length) await withdrawal.provider.putAccount(withdrawal.allowed);
      },
    },
  };
}
