// The plan of a stack that is wanted.
import { AUTH_STACK } from '../../api/authstack/kinds.ts';
import { objectKey } from '../../api/fingerprint.ts';
import type { Plan, Step } from '../../api/plan.ts';
import { tried, unlessProblem } from '../../api/problem.ts';
import { condition } from '../conditions.ts';
import { planPasswordCheck } from './admin-password.ts';
import { checkStack } from './checks.ts';
import { planExpiries } from './expiry.ts';
import { checkInputSecrets } from './inputs.ts';
import { planDatabaseGuard } from './keep-database.ts';
import type { Observation } from './observation.ts';
import { ownershipIn } from './ownership.ts';
import { asJob, asPart, expected, finished, inTurn, isDue, isOpen, step, together, toldIn } from './parts.ts';
import { planPatCheck } from './pat-check.ts';
import { patEntryStatus } from './pat-entry.ts';
import { permissionIn } from './permission.ts';
import { RELEASE_READY } from './present.ts';
import { planAccess } from './provider-configs.ts';
import { planRelease } from './release.ts';
import { planReleaseDrift } from './release-drift.ts';
import { secretsStoredBy } from './rendered.ts';
import { planRestarts } from './restarts.ts';
import { lastGood } from './revisions.ts';
import { checkPublishedId, planCredentials, planDiscovery, planSmtp } from './services.ts';
import { checkServes } from './serving.ts';
import { planClaim } from './site.ts';
import { declaredStatus, loginHasPat, releasePathOf, stackOf } from './stack.ts';
import { planStage } from './stage-plan.ts';
import { kubeconfigOf } from './target.ts';
import { objectsWithHooks } from './wish.ts';

const READY = { reason: 'Reconciled', message: 'Zitadel serves, and everything is as the spec asks.' };

function planParts(seen: Observation): Plan {
  const release = asPart(
    'release',
    // First, so that no trouble with the other inputs leaves an existing database unguarded.
    () => planDatabaseGuard(seen),
    ...(['namespace', 'generator', 'inputs', 'database'] as const).map(
      (stage) => () => planStage(seen, stage),
    ),
    checkInputSecrets(seen),
    () => planRelease(seen),
  );
  const credentials = asPart('credentials', planCredentials(seen));
  const serves = expected(() => checkServes(seen));
  const serving = toldIn(seen, RELEASE_READY, serves);
  // Helm is about to change both. And a Zitadel that hangs must not keep access from ending.
  const isChanging = [release, together(() => planAccess(seen))].some(({ steps }) => steps?.some(isDue));
  const drift = !isChanging && asPart('drift', () => planReleaseDrift(seen));
  const restarts = !isChanging && asPart('restarts', () => planRestarts(seen));
  const mayAsk = !isChanging && !isOpen(serving);
  const pat = expected(() => (mayAsk ? planPatCheck(seen) : {}));
  const services = together(
    asPart('discovery', () => planDiscovery(seen)),
    asPart('smtp', () => planSmtp(seen)),
    asPart('admin', pat, !isOpen(serving) && (() => planPasswordCheck(seen))),
    () => planExpiries(seen, { mayAsk }),
  );
  // Once it is installed, trouble with one part holds up no other.
  if (seen.object.status?.installed)
    return together(release, drift, restarts, credentials, serving, services);
  // With the bootstrap off, a PAT may never come, so nothing else waits for it.
  const { bootstraps } = seen.stack;
  const installed = { now: { status: { installed: true } } };
  return inTurn(
    release,
    together(drift, bootstraps && credentials, serving),
    together(installed, !bootstraps && credentials, services),
  );
}

function storesLoginPat(seen: Observation): boolean {
  const good = lastGood(unlessProblem(tried(() => seen.revisions())) ?? []);
  const stored = good && unlessProblem(tried(() => objectsWithHooks(seen, good).flatMap(secretsStoredBy)));
  return stored?.includes(seen.stack.loginSecret) ?? loginHasPat(seen.stack.spec.version);
}

function planAtSite(seen: Observation, claim: Plan): Plan {
  const { stack, object } = seen;
  const release = releasePathOf(stack);
  // Helm's records are read only if need be, so that trouble with them holds up no other part.
  const isOwn = object.status?.ownedRelease === release || ownershipIn(seen).release;
  const status = {
    ...declaredStatus(stack, { storesLoginPat: storesLoginPat(seen) }),
    ownedRelease: isOwn ? release : '',
  };
  const plan = claim.problems?.length ? inTurn(claim, planParts(seen)) : together(claim, planParts(seen));
  // Nothing may be written at a site whose claim has failed, so until then all steps are one part.
  const steps = plan.steps.map((one) => (claim.steps?.length ? { ...one, part: 'site' } : one));
  return together({ now: { status } }, patEntryStatus(seen), { ...plan, steps });
}

function planInstallJob({ stack, object }: Observation, plan: Plan): Plan {
  const target = `Zitadel ${releasePathOf(stack)}`;
  const job = step('installAuthStack', 'create', target, { system: 'Helm', summary: 'Install Zitadel' });
  return together(asJob(job, plan), { makes: [objectKey(AUTH_STACK, object.metadata)] });
}

/** Until the stack is installed, its steps are one job, which asks for this plan `inJob`. */
export function planStack(seen: Observation, { inJob = false } = {}): Plan {
  const { installed } = seen.object.status ?? {};
  const installing = !installed && {
    [RELEASE_READY]: condition(false, 'Installing', 'Zitadel is not installed yet.'),
  };
  const { record, refusal } = permissionIn(seen);
  const known = together(
    { now: { status: record, conditions: installing || {} }, ready: READY },
    checkPublishedId(seen),
  );
  if (refusal) return { ...known, problems: [refusal.facts] };

  const access = together(() => planAccess(seen));
  const isRepeat = ({ verb, target }: Step): boolean =>
    verb === 'delete' && access.steps.some((one) => one.target === target);
  const rest = together(() => {
    const stack = stackOf(seen.object);
    checkStack(stack);
    const kubeconfig = kubeconfigOf(seen);
    const there = seen.at({ namespace: stack.namespace, kubeconfig });
    return finished(there, () => {
      const plan = planAtSite(there, planClaim(there, kubeconfig));
      const once = { ...plan, steps: plan.steps?.filter((one) => !isRepeat(one)) };
      return installed || inJob ? once : planInstallJob(there, once);
    });
  });
  return together(known, access, rest);
}
