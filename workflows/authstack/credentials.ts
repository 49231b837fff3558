import type { StackEffects, StackReads } from '../../activities/authstack/index.ts';
import type { Survey } from '../../activities/authstack/survey.ts';
import { INSTANCE_OBSERVED } from '../../src/plan/authstack/present.ts';
import { expiryWarning } from '../../src/plan/conditions.ts';
import { effects, reads } from '../core/steps.ts';
import { provide } from './children.ts';
import { reportAs, type StackPass } from './served.ts';

const { observeAdminPat, countStalePatReaders, readObservation } = reads<StackReads>();
const { refreshPatReaders, removeEarlierDiscovery } = effects<StackEffects>();

async function awaitPat(pass: StackPass, { uses }: Survey): Promise<void> {
  const { expiresAt } = uses.pat
    ? await observeAdminPat('Wait for the admin PAT', pass.ref)
    : { expiresAt: undefined };
  const { namespace, name } = pass.ref;
  const remedy = `Renew it with "authloom pat renew ${name} -n ${namespace}".`;
  pass.setStatus({ adminPatExpiresAt: expiresAt ?? null });
  pass.setCondition('PatExpiring', expiryWarning({ what: 'The admin PAT', expiresAt, remedy }, Date.now()));
}

export async function pushPat(pass: StackPass, { uses }: Survey): Promise<void> {
  await provide(pass, 'push');
  const stale = uses.push ? await countStalePatReaders('See who has not fetched this PAT yet', pass.ref) : 0;
  if (stale > 0)
    await refreshPatReaders(
      `Have ${stale} ExternalSecret${stale > 1 ? 's' : ''} fetch the PAT now`,
      pass.ref,
    );
}

/** From the Secret that the chart made to a ProviderConfig. */
export async function shareCredentials(pass: StackPass, survey: Survey): Promise<void> {
  await awaitPat(pass, survey);
  await pushPat(pass, survey);
  await provide(pass, 'provider');
}

export function withdrawInstance(pass: StackPass): void {
  pass.setStatus({ instanceId: '', instanceRef: { name: '', namespace: '' } });
}

export async function observeInstance(pass: StackPass, { uses }: Survey): Promise<void> {
  if (!uses.discovery) return provide(pass, 'observer');
  let hasLeftovers = false;
  await reportAs(pass, INSTANCE_OBSERVED, async () => {
    await provide(pass, 'observer');
    const seen = await readObservation('Read the instance ID from the observer', pass.ref);
    pass.setStatus({ instanceId: seen.id, instanceRef: seen.observer });
    hasLeftovers = seen.hasLeftovers;
    return `Observed instance ${seen.id}.`;
  }).catch((error: unknown) => {
    if (pass.draft.conditions[INSTANCE_OBSERVED]?.status === 'False') withdrawInstance(pass);
    throw error;
  });
  if (!hasLeftovers) return;
  await pass.progress(
    'Migrating',
    'The observer has confirmed the instance ID. Removing the earlier discovery.',
  );
  await removeEarlierDiscovery("Remove the earlier discovery's Job, RBAC and ConfigMap", pass.ref);
}
