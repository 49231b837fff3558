// Activation tokens. The importer's pass signs them with the exporter's key, and leaves a record on the exporter.
import type { Account, Activation, ImportRule } from '../../src/api/nats/account-schema.ts';
import type { AccountClaims, ActivationClaims } from '../../src/api/nats/claims.ts';
import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { Problem, required, stall, tried } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import { decodeJwt, nowInSeconds, signActivation } from '../../src/clients/nats/jwt.ts';
import type { Key } from '../../src/clients/nats/keys.ts';
import type { SeenRules, SeenToken, Survey } from '../../src/plan/nats/account-survey.ts';
import { withRulesBeforeLockout } from '../../src/plan/nats/account.ts';
import { planToken, ruleKeyOf } from '../../src/plan/nats/activations.ts';
import type { ImportUses } from '../../src/plan/nats/imports.ts';
import { MOST_RULES } from '../../src/plan/nats/limits.ts';
import { placeOf } from '../../src/plan/nats/rules.ts';
import { SubjectTree } from '../../src/plan/nats/subjects.ts';
import { requireKeys } from './account-keys.ts';
import { byKey, type Services } from './services.ts';

export async function observeTokens(
  services: Services,
  importer: Account,
  { id, rules, uses, live }: { id: string; rules: ImportRule[]; uses: ImportUses; live?: AccountClaims },
): Promise<SeenRules['tokens']> {
  const place = (rule: ImportRule): string[] => placeOf(rule, rule.account);
  const holding = live && withRulesBeforeLockout(live).nats.imports?.filter(({ token }) => token);
  const [exact, wider] = [
    new Map(holding?.map((rule) => [ruleKeyOf(rule), rule])),
    new SubjectTree(holding, place),
  ];
  const roots = new Map<Account, Key | Problem>();
  const now = nowInSeconds();

  async function tokenFor(rule: ImportRule): Promise<SeenToken> {
    const { token } = exact.get(ruleKeyOf(rule)) ?? wider.containing(place(rule)) ?? {};
    const held = token ? decodeJwt<ActivationClaims>(token) : undefined;
    const { issue, grant } = planToken({
      importer,
      id,
      rule,
      uses: uses.get(rule.account ?? '') ?? [],
      held,
      now,
    });
    if (!issue || !grant) return { token, grant };
    // The root key, so that the token outlasts any change of the exporter's signing keys.
    const { exporter } = grant;
    const root =
      roots.get(exporter) ?? (await tried(async () => (await requireKeys(services, exporter)).root));
    roots.set(exporter, root);
    return { token: signActivation(issue, required(root)), grant };
  }

  const tokens: SeenRules['tokens'] = new Map();
  for (const rule of id ? rules : []) {
    const token = await tried(() => tokenFor(rule));
    if (token instanceof Problem && token.handling === 'retry') throw token;
    tokens.set(ruleKeyOf(rule), token);
  }
  return tokens;
}

/** Makes room in a full record by forgetting the importers that are gone. */
async function withRoom({ kube }: Services, exporter: Account, all: Activation[]): Promise<Activation[]> {
  if (all.length <= MOST_RULES) return all;
  const refs = new Map(all.map(({ accountRef }) => [JSON.stringify(accountRef), accountRef]));
  const found = await byKey([...refs.keys()], (key) => kube.get(ACCOUNT, refs.get(key) ?? { name: '' }));
  const left = all.filter(({ accountRef }) => found.get(JSON.stringify(accountRef)));
  if (left.length <= MOST_RULES) return left;
  const message = `${describe(ACCOUNT, exporter.metadata)} has issued ${MOST_RULES} activation tokens, which is the most. Import fewer of its private subjects.`;
  throw stall('LimitExceeded', message);
}

/** Before the push, so that no token is in use that its exporter could not revoke. */
export async function recordActivations(services: Services, { plan }: Survey): Promise<void> {
  const grants = plan?.grants ?? [];
  for (const exporter of new Set(grants.map((grant) => grant.exporter))) {
    const known = exporter.status?.activations ?? [];
    const added = grants.flatMap((grant) => (grant.exporter === exporter ? grant.activation : []));
    const status = { activations: await withRoom(services, exporter, [...known, ...added]) };
    // With its version, so that this fails if the exporter has withdrawn its consent meanwhile.
    const { resourceVersion } = exporter.metadata;
    await services.kube.patch(
      ACCOUNT,
      exporter.metadata,
      { metadata: { resourceVersion }, status },
      'status',
    );
    // It may be revoking this ID for an Account that had it before, or from a record that it has lost.
    const revoked = exporter.status?.claims?.exports?.flatMap(({ revocations = {} }) =>
      Object.keys(revocations),
    );
    const ids = new Set([...known.map(({ account }) => account), ...(revoked ?? [])]);
    if (added.some(({ account }) => ids.has(account)))
      await services.runs.wake(ACCOUNT, exporter.metadata, {
        type: 'Dependency',
        detail: 'an activation token',
      });
  }
}
