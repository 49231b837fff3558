import type { Account, ImportRule } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import { consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import { withBody } from '../../src/plan/nats/account.ts';
import { isContainedIn } from '../../src/plan/nats/rules.ts';
import { mayUse } from '../core/consent.ts';
import { ownersOf } from './account-id.ts';
import { useOf } from './consent.ts';
import { homeOf } from './home.ts';
import { once, type Services } from './services.ts';

type Import = Pick<ImportRule, 'account' | 'type' | 'subject'>;

/** Why an import must stay out of the JWT, if it must. */
export type ImportCheck = (rule: Import) => Promise<Problem | undefined>;

const isAmong = (rule: Import, others: Import[] = []): boolean =>
  others.some(
    ({ account, type, subject }) =>
      account === rule.account && type === rule.type && isContainedIn(rule.subject, subject),
  );

/**
 * Goes by the exporter's ID, which is all that the server looks at, and not by the name in a reference.
 * `live` is what the server that is to get the JWT has for the importer.
 */
export function importCheckFor(
  services: Services,
  importer: Account,
  { id, live }: { id: string; live?: AccountClaims },
): ImportCheck {
  const shown = importer.status?.claims?.imports ?? [];

  const usesOf = once(async (exporterId): Promise<Use[]> => {
    const owners = await ownersOf(services.kube, exporterId);
    const neighbour = owners.find(({ metadata }) => metadata.namespace === importer.metadata.namespace);
    const isFromIt = ({ account }: Import): boolean => account === exporterId;
    // A team that runs a server of its own can put anything in its status, so the exporter's server must confirm it.
    const wasServed = async (owner: Account): Promise<boolean> => {
      const there = shown.some(isFromIt) && (await (await homeOf(services, owner)).provider.getAccount(id));
      return there ? (there.nats.imports ?? []).some(isFromIt) : false;
    };
    return Promise.all(
      (neighbour ? [neighbour] : owners).map((owner) =>
        useOf({ user: importer, type: ACCOUNT, shared: owner.metadata }, () => wasServed(owner)),
      ),
    );
  });

  return async (rule) => {
    const uses = rule.account ? await usesOf(rule.account) : [];
    const isLive = isAmong(rule, live?.nats.imports);
    // An inherited use does not grow to further subjects.
    const admits = (use: Use): boolean => consentTo(use) === 'Allowed' || isLive || isAmong(rule, shown);
    if (uses.filter(mayUse).some(admits)) return undefined;
    if (uses[0]) return refusalOf(uses[0]);
    // An exporter that was orphaned can give no consent, and has not withdrawn it either.
    if (isLive) return undefined;
    return wait(
      'ExporterMissing',
      `No Account holds the keys of ${rule.account}, from which "${rule.subject}" is imported. Create or observe that account, or remove the import.`,
    );
  };
}

/** For a JWT that comes from a server and not from a spec. */
export async function withoutRefusedImports(
  claims: AccountClaims,
  check: ImportCheck,
): Promise<{ claims: AccountClaims; refusal?: Problem }> {
  const { imports = [] } = claims.nats;
  const refusals = await Promise.all(imports.map(check));
  const refusal = refusals.find(Boolean);
  return {
    claims: refusal ? withBody(claims, { imports: imports.filter((_, at) => !refusals[at]) }) : claims,
    refusal,
  };
}
