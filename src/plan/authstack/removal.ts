// The plan of a stack that is deleted: the observer first, then the release, then the rest.
import { NAMESPACE, SECRET } from '../../api/builtin.ts';
import { ADOPT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { stall, tried, unlessProblem } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { leftBehind } from '../ownership.ts';
import { event } from '../plan.ts';
import { spareCopiesIn } from './backup.ts';
import { planRecord, recordNameOf, storedRecord } from './database-record.ts';
import { planDatabaseGuard } from './keep-database.ts';
import { secretNamed, type Observation } from './observation.ts';
import { ownershipIn, predates } from './ownership.ts';
import { asJob, finished, inTurn, isDue, isOpen, step, together } from './parts.ts';
import { bootstrapSecretsIn } from './pat.ts';
import { permissionIn } from './permission.ts';
import { planRevocation } from './provider-configs.ts';
import { abandonedRevision } from './release.ts';
import { NO_INSTANCE } from './services.ts';
import { requireIdleHooks } from './serving.ts';
import { releasePathOf } from './stack.ts';
import { planRetirement } from './stage-plan.ts';
import { clusterUidOf } from './target.ts';
import { awaitUsers, configsToRelease, namespaceTenant } from './users.ts';

function planUninstall(seen: Observation): Plan {
  const { stack } = seen;
  seen.lastLockedRevision();
  if (seen.revisions().at(-1)?.chart.name !== 'zitadel' || !ownershipIn(seen).release) return {};
  const namespace = seen.get({ type: NAMESPACE, name: stack.namespace, onTarget: true });
  const release = releasePathOf(stack);
  const summary = `Uninstall ${release}, and keep its credentials`;
  const uninstall = step('uninstallRelease', 'delete', `release ${release}`, { system: 'Helm', summary });
  return inTurn(
    () => void abandonedRevision(seen),
    () => (stack.spec.deleteData ? undefined : requireIdleHooks(seen, '-setup')),
    () => awaitUsers(seen),
    together(!namespace?.metadata.deletionTimestamp && planRecord(seen), uninstall),
  );
}

/** The database's record comes last, since it says whether the credentials are ours to remove. */
export function credentialsToDelete(seen: Observation): KubeObject[] {
  const ownership = ownershipIn(seen);
  if (!ownership.release || (!seen.stack.adopts && storedRecord(seen)?.adopted !== false)) return [];
  return [
    ...bootstrapSecretsIn(seen),
    ...spareCopiesIn(seen),
    secretNamed(seen, recordNameOf(seen.stack).name),
  ]
    .filter((secret) => secret !== undefined)
    .filter(
      (secret) => !secret.metadata.deletionTimestamp && (ownership.inherits || !predates(ownership, secret)),
    );
}

function planDataRemoval(seen: Observation): Plan {
  const stages = (['database', 'inputs', 'generator'] as const).map((stage) => planRetirement(seen, stage));
  const credentials = step('deleteBootstrapCredentials', 'delete', 'the bootstrap credentials', {});
  const data = together(...stages, credentialsToDelete(seen).length > 0 && credentials);
  return inTurn(data, () => (namespaceTenant(seen) ? {} : planRetirement(seen, 'namespace')));
}

/** The steps of the job. */
export function planTeardown(seen: Observation): Plan {
  const { release, dropsData } = ownershipIn(seen);
  const mayDelete = allows(seen.stack.spec.managementPolicies, 'Delete');
  const uninstalls = mayDelete && (release || seen.revisions().length === 0);
  const mail = planRetirement(seen, 'smtp');
  const rest = (['smtp', 'provider', 'push'] as const).map((stage) =>
    planRetirement(seen, stage, { inOrder: false }),
  );
  const summary = 'Tell those who still clean up that Zitadel is gone';
  const tell = step('releaseZitadelUsers', 'update', 'the deleted ProviderConfigs', { summary });
  return inTurn(
    planRetirement(seen, 'observer'),
    // A Config that is being deleted counts among Zitadel's users, which get only a while.
    (!uninstalls || mail.steps?.some(isDue)) && mail,
    uninstalls && (() => planUninstall(seen)),
    together(...rest),
    uninstalls && configsToRelease(seen).length > 0 && tell,
    () => planDatabaseGuard(seen),
    dropsData && (() => planDataRemoval(seen)),
  );
}

const leaving = (message: string): Plan => ({ afterwards: leftBehind(message) });

/** Names what stays although the spec would have it go. */
function whatStays(seen: Observation): Plan {
  const [ownership, release] = [ownershipIn(seen), releasePathOf(seen.stack)];
  const next = `To remove it, apply the stack again with the annotation ${ADOPT}=true, and then delete it.`;
  if (!allows(seen.stack.spec.managementPolicies, 'Delete')) return {};
  if (!ownership.release && seen.revisions().length > 0)
    return leaving(
      `The Helm release ${release} was there before this stack, so it stays with its data. ${next}`,
    );
  if (!ownership.dropsData) return {};
  const record = !ownership.inherits && secretNamed(seen, recordNameOf(seen.stack).name);
  const data = leaving(`The data of ${release} was there before this stack, so it stays. ${next}`);
  const tenant = namespaceTenant(seen);
  const kept = event('Normal', 'NamespaceKept', `The install namespace stays, since it holds ${tenant}.`);
  return together(record && predates(ownership, record) && data, !!tenant && { afterwards: kept });
}

function planAtSite(seen: Observation): Plan {
  const { site } = seen.object.status ?? {};
  if (!site) return {};
  if (permissionIn(seen).refusal)
    return leaving(
      `This stack is not served, so all that it made stays, in ${site.namespace} and beside it.`,
    );
  if (site.kubeconfig && clusterUidOf(seen) !== site.cluster) {
    const message = `${describe(SECRET, site.kubeconfig)} leads to another cluster now. Put the old kubeconfig back.`;
    throw stall('TargetChanged', message);
  }
  const teardown = planTeardown(seen);
  if (!isOpen(teardown)) return together(teardown, whatStays(seen));
  const target = `Zitadel ${releasePathOf(seen.stack)}`;
  const progress = { reason: 'Deleting', message: `Removing ${releasePathOf(seen.stack)}.` };
  const fields = { system: 'Helm', summary: `Remove ${target}`, progress } as const;
  return asJob(step('removeAuthStack', 'delete', target, fields), teardown);
}

export function planRemoval(seen: Observation): Plan {
  const plan = together(() => planAtSite(seen));
  const whole = inTurn({ now: NO_INSTANCE }, plan, () => seen.heldSecrets([]));
  const access = unlessProblem(tried(() => planRevocation(seen)));
  // Once the kubeconfig is let go, the target may be out of reach.
  return { ...together(access, finished(seen, whole)), again: isOpen(plan) };
}
