// When each of a stack's credentials expires.
import { EXPIRES_AT, type CredentialName } from '../../api/authstack/kinds.ts';
import type { CredentialFacts } from '../../api/authstack/status.schema.ts';
import type { Plan } from '../../api/plan.ts';
import { Problem, tried } from '../../api/problem.ts';
import { expiryWarning } from '../conditions.ts';
import { NOUNS, credentialsOf, storedIn, writerOf } from './bootstrap-secrets.ts';
import { databaseRecordOf } from './database-record.ts';
import { factsOf, keyFactsOf, knownFactsOf, timeOf } from './identify.ts';
import type { Observation } from './observation.ts';
import { usesPat } from './stack.ts';
import { FIRST_INSTANCE, textAt } from './values.ts';

/** For one that Zitadel has not told about: what its Secret says, or else what the first install asked for. */
function statedExpiryOf(seen: Observation, name: CredentialName): string | undefined {
  const stored = storedIn(seen, name);
  if (!stored) return undefined;
  if (name === 'adminKey') return keyFactsOf(stored)?.expiresAt;
  const asked = (): string | undefined =>
    name === 'adminPat'
      ? databaseRecordOf(seen)?.patExpiresAt
      : textAt(seen.revisions()[0]?.values, `${FIRST_INSTANCE}.Org.LoginClient.Pat.ExpirationDate`);
  const isFirst = writerOf(seen.stack, stored) === 'setup';
  const stated = Date.parse((isFirst ? asked() : stored.secret.metadata.annotations?.[EXPIRES_AT]) ?? '');
  return stated ? timeOf(stated) : undefined;
}

/** Without `mayAsk`, or if Zitadel does not answer, it goes by what is known. */
export function planExpiries(seen: Observation, { mayAsk }: { mayAsk: boolean }): Plan {
  const { stack } = seen;
  const asks = mayAsk && (stack.bootstraps || usesPat(stack));
  const facts: Partial<Record<CredentialName, CredentialFacts>> = {};
  const expiries: Partial<Record<CredentialName, string>> = {};
  for (const name of credentialsOf(seen)) {
    const asked = asks && tried(() => factsOf(seen, name));
    const known = asked === false || asked instanceof Problem ? knownFactsOf(seen, name) : asked;
    const expiresAt = known?.expiresAt ?? statedExpiryOf(seen, name);
    if (known) facts[name] = known;
    if (expiresAt) expiries[name] = expiresAt;
  }

  const [first] = (Object.keys(expiries) as CredentialName[]).sort(
    (a, b) => Date.parse(expiries[a] ?? '') - Date.parse(expiries[b] ?? ''),
  );
  const remedy = `Renew the stack's credentials with "authloom rotate authstack/${stack.name} -n ${stack.home}".`;
  const warning = first && { what: `The ${NOUNS[first]}`, expiresAt: expiries[first], remedy };
  const status = {
    bootstrapCredentials:
      Object.keys(facts).length > 0 ? (JSON.parse(JSON.stringify(facts)) as object) : null,
    adminPatExpiresAt: expiries.adminPat ?? null,
    adminKeyExpiresAt: expiries.adminKey ?? null,
    loginPatExpiresAt: expiries.loginPat ?? null,
  };
  return { now: { status, conditions: { PatExpiring: warning ? expiryWarning(warning, seen.now) : null } } };
}
