// The plan of a stack that is deleted: the observer first, then the release, then the rest.
import { SECRET, NAMESPACE } from '../../api/builtin.ts';
import { ADOPT } from '../../api/kind.ts';
import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import { allows } from '../../api/provider/kinds.ts';
import { describe, type KubeObject } from '../../api/resource.ts';
import { leftBehind } from '../ownership.ts';
import { event } from '../plan.ts';
import { recordIsBehind, recordNameOf, recordStep, storedRecord } from './database-record.ts';
import { planDatabaseGuard } from './keep-database.ts';
import { secretNamed, type Observation } from './observation.ts';
import { ownershipIn, predates } from './ownership.ts';
import { asJob, doing, finished, inTurn, isOpen, together } from './parts.ts';
import { bootstrapSecretsIn } from './pat.ts';
import { permissionIn } from './permission.ts';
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
  return inTurn(
    () => void abandonedRevision(seen),
    () => (stack.spec.deleteData ? undefined : requireIdleHooks(seen, '-setup')),
    () => awaitUsers(seen),
    doing(!namespace?.metadata.deletionTimestamp && recordIsBehind(seen) && recordStep(seen), {
      activity: 'uninstallRelease',
      verb: 'delete',
      system: 'Helm',
      target: `release ${release}`,
      summary: `Uninstall ${release}, and keep its credentials`,
    }),
  );
}

/** The database's record comes last, since it says whether the credentials are ours to remove. */
export function credentialsToDelete(seen: Observation): KubeObject[] {
  const ownership = ownershipIn(seen);
  if (!ownership.release || (!seen.stack.adopts && storedRecord(seen)?.adopted !== false)) return [];
  return [...bootstrapSecretsIn(seen), secretNamed(seen, recordNameOf(seen.stack).name)]
    .filter((secret) => secret !== undefined)
    .filter(
      (secret) => !secret.metadata.deletionTimestamp && (ownership.inherits || !predates(ownership, secret)),
    );
}

const planDataRemoval = (seen: Observation): Plan =>
  inTurn(
    () =>
      together(
        ...(['database', 'inputs', 'generator'] as const).map((stage) => planRetirement(seen, stage)),
        doing(
          credentialsToDelete(seen).length > 0 && {
            activity: 'deleteBootstrapCredentials',
            verb: 'delete',
            system: 'Kubernetes',
            target: 'the bootstrap credentials',
          },
        ),
      ),
    () => (namespaceTenant(seen) ? {} : planRetirement(seen, 'namespace')),
  );

/** The steps of the job. */
export function planTeardown(seen: Observation): Plan {
  const { release, dropsData } = ownershipIn(seen);
  const mayDelete = allows(seen.stack.spec.managementPolicies, 'Delete');
  const uninstalls = mayDelete && (release || seen.revisions().length === 0);
  const mail = planRetirement(seen, 'smtp');
  const rest = (['smtp', 'provider', 'push'] as const).map((stage) =>
    planRetirement(seen, stage, { inOrder: false }),
  );
  // A Config that is being deleted counts among Zitadel's users, which get only a while.
  const mailIsGoing = uninstalls && mail.steps?.every((step) => 'later' in step);
  return inTurn(
    planRetirement(seen, 'observer'),
    !mailIsGoing && mail,
    uninstalls && (() => planUninstall(seen)),
    together(...rest),
    () =>
      doing(
        uninstalls &&
          configsToRelease(seen).length > 0 && {
            activity: 'releaseZitadelUsers',
            verb: 'update',
            system: 'Kubernetes',
            target: 'the ProviderConfigs that are being deleted',
            summary: 'Tell those who still clean up that Zitadel is gone',
          },
      ),
    () => planDatabaseGuard(seen),
    dropsData && planDataRemoval(seen),
  );
}

/** Names what stays although the spec would have it go. */
function whatStays(seen: Observation): Plan {
  const [ownership, release] = [ownershipIn(seen), releasePathOf(seen.stack)];
  const next = `To remove it, apply the stack again with the annotation ${ADOPT}=true, and then delete it.`;
  if (!allows(seen.stack.spec.managementPolicies, 'Delete')) return {};
  if (!ownership.release && seen.revisions().length > 0)
    return {
      afterwards: leftBehind(
        `The Helm release ${release} was there before this stack, so it stays with its data. ${next}`,
      ),
    };
  if (!ownership.dropsData) return {};
  const record = !ownership.inherits && secretNamed(seen, recordNameOf(seen.stack).name);
  const tenant = namespaceTenant(seen);
  return together(
    record &&
      predates(ownership, record) && {
        afterwards: leftBehind(`The data of ${release} was there before this stack, so it stays. ${next}`),
      },
    !!tenant && {
      afterwards: event('Normal', 'NamespaceKept', `The install namespace stays, since it holds ${tenant}.`),
    },
  );
}

function planAtSite(seen: Observation): Plan {
  const { site } = seen.object.status ?? {};
  if (!site) return {};
  if (permissionIn(seen).refusal)
    return {
      afterwards: leftBehind(
        `This stack is not served, so all that it made stays, in ${site.namespace} and beside it.`,
      ),
    };
  if (site.kubeconfig && clusterUidOf(seen) !== site.cluster) {
    const message = `${describe(SECRET, site.kubeconfig)} leads to another cluster now. Put the old kubeconfig back.`;
    throw stall('TargetChanged', message);
  }
  const teardown = planTeardown(seen);
  if (!isOpen(teardown)) return together(teardown, whatStays(seen));
  const target = `Zitadel ${releasePathOf(seen.stack)}`;
  const progress = { reason: 'Deleting', message: `Removing ${releasePathOf(seen.stack)}.` };
  return asJob(
    {
      activity: 'removeAuthStack',
      verb: 'delete',
      system: 'Helm',
      target,
      summary: `Remove ${target}`,
      progress,
    },
    teardown,
  );
}

export function planRemoval(seen: Observation): Plan {
  const plan = together(() => planAtSite(seen));
  const whole = finished(
    seen,
    together(
      { now: NO_INSTANCE },
      inTurn(plan, () => seen.heldSecrets([])),
    ),
  );
  // Once the kubeconfig is let go, the target may be out of reach.
  return { ...whole, again: isOpen(plan) };
}
