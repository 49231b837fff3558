import type { SmtpEffects, SmtpReads } from '../../activities/provider/smtp.ts';
import type { Ref } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, SMTP_CONFIG } from '../../src/api/provider/kinds.ts';
import type { SmtpConfigStatus } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { OWNED, ownedCondition } from '../../src/plan/provider/ownership.ts';
import { notReadyYet, presentManaged } from '../../src/plan/provider/present.ts';
import {
  DISPLACED,
  hasSteps,
  isAsWanted,
  planSmtp,
  planSmtpCleanup,
  type SmtpCleanup,
  type SmtpObservation,
  type SmtpProvider,
  type SmtpRefusal,
} from '../../src/plan/provider/smtp.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { reconcile } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';
import { saga } from '../core/saga.ts';
import { effects, reads } from '../core/steps.ts';

const { observeSmtpConfig, observeSmtpConsent, observeSmtpCleanup } = reads<SmtpReads>();
const { trySmtpLogin, addSmtpProvider, activateSmtpProvider, listSmtpProviders, removeSmtpProvider } =
  effects<SmtpEffects>();
// Zitadel's list trails its writes, which is no reason to undo them.
const { confirmSmtpProvider } = effects<SmtpEffects>({
  retry: { initialInterval: '200 milliseconds', maximumInterval: '3 seconds', maximumAttempts: 10 },
});

const served = { kind: SMTP_CONFIG, present: presentManaged };

async function removeAll(ref: Ref, providers: SmtpProvider[], which: string): Promise<void> {
  for (const { id } of providers) await removeSmtpProvider(`Remove the ${which} provider ${id}`, ref, id);
}

/** The previous provider comes back first: if that fails, the new one is better than none. */
async function switchBack(
  ref: Ref,
  { wanted, providers: before }: SmtpObservation,
  made: { id?: string; activated?: boolean },
): Promise<void> {
  const previous = before.find(({ active }) => active);
  if (previous && made.activated)
    await activateSmtpProvider(`Undo: send through provider ${previous.id} again`, ref, previous.id);
  const listed = await listSmtpProviders('Undo: find what this run added', ref, made.id ? undefined : wanted);
  const added = new Set([
    made.id,
    ...listed.filter((provider) => isAsWanted(provider, wanted)).map(({ id }) => id),
  ]);
  for (const id of added) {
    if (id && !before.some((provider) => provider.id === id))
      await removeSmtpProvider(`Undo: remove the new provider ${id}`, ref, id);
  }
}

/** Add, activate, remove: at no moment is there no active provider. */
async function switchProvider(pass: Pass, seen: SmtpObservation): Promise<SmtpProvider> {
  const { ref } = pass;
  const { wanted } = seen;
  const { keep, activate, active } = planSmtp(seen);

  if (activate && active && wanted.user) {
    const login = await trySmtpLogin(`Try the new credentials at ${wanted.host}`, ref, wanted);
    if (login === 'unreachable')
      pass.event(
        'Normal',
        'LoginNotTried',
        `The worker cannot log in at ${wanted.host}, so the credentials were not tried.`,
      );
  }
  if (!active?.ours) pass.setAnnotations({ [DISPLACED]: active?.id ?? seen.displaced ?? '' });
  await pass.progress('Switching', `Setting up the provider for ${wanted.host}.`);

  return saga(async ({ undoWith, commit }) => {
    const made: { id?: string; activated?: boolean } = {};
    undoWith(() => switchBack(ref, seen, made));

    const id =
      keep?.id ?? (made.id = await addSmtpProvider(`Add a provider for ${wanted.host}`, ref, wanted));
    made.activated = activate;
    // The list may be stale, so the provider to keep is activated even if it seems active.
    if (activate || keep?.active) await activateSmtpProvider(`Send through provider ${id}`, ref, id);
    const providers = await confirmSmtpProvider(`Wait until Zitadel shows provider ${id}`, ref, id, {
      active: activate,
    });
    commit();

    await removeAll(
      ref,
      providers.filter((provider) => provider.ours && provider.id !== id),
      'old',
    );
    return { ...wanted, id, active: activate || keep?.active === true, ours: true };
  });
}

export async function switchSmtpProvider(
  start: Handover,
  seen: SmtpObservation,
): Promise<JobResult<SmtpProvider>> {
  return job(start, { ...served, procedure: (pass) => switchProvider(pass, seen) });
}

async function cleanUp(pass: Pass, seen: SmtpCleanup): Promise<void> {
  if (seen.serverRemoved)
    pass.event('Warning', 'LeftBehind', 'The provider was not removed: Zitadel was uninstalled first.');
  const { reactivate: earlier, remove } = planSmtpCleanup(seen);
  if (earlier)
    await activateSmtpProvider(`Send through the earlier provider ${earlier.id} again`, pass.ref, earlier.id);
  await removeAll(pass.ref, remove, 'managed');
}

/** Without consent, the namespace must get no more of the instance's mail. */
async function withdraw(pass: Pass<SmtpConfigStatus>, { cleanup }: SmtpRefusal): Promise<void> {
  // The ClusterProviderConfig's own pass may have removed the provider already.
  if (cleanup.displaced === undefined && !cleanup.providers.some(({ ours }) => ours)) return;
  await cleanUp(pass, cleanup);
  pass.setAnnotations({ [EXTERNAL_NAME]: null, [DISPLACED]: null });
  pass.setStatus({ atProvider: null });
}

async function applyConfig(pass: Pass<SmtpConfigStatus>): Promise<void> {
  pass.setCondition('Ready', notReadyYet(pass.subject));
  const seen = await observeSmtpConfig("Read Zitadel's SMTP providers", pass.ref);
  if ('refusal' in seen) {
    await withdraw(pass, seen);
    throw new Problem(seen.refusal);
  }
  const plan = planSmtp(seen);
  const { active, ours, found, ...provider } =
    plan.keep && !hasSteps(plan)
      ? plan.keep
      : await runJob(pass, `Switch the mail to ${seen.wanted.host}`, switchSmtpProvider, seen);

  pass.setAnnotations({ [EXTERNAL_NAME]: provider.id });
  pass.setCondition(OWNED, ownedCondition(found, `SMTP provider ${provider.id}`));
  pass.setStatus({ atProvider: { ...provider, setActive: active } });
  pass.ready.message = `The provider for ${provider.host} is ${active ? 'active' : 'set up, and not active'}.`;
}

export async function reconcileConfig(name: Name): Promise<State> {
  return reconcile<SmtpConfigStatus>(name, {
    ...served,
    apply: applyConfig,
    remove: async (pass) =>
      cleanUp(pass, await observeSmtpCleanup('See which providers are ours to remove', pass.ref)),
    async withdraw(pass) {
      const refused = await observeSmtpConsent('See whether the namespace is still allowed', pass.ref);
      if (refused) await withdraw(pass, refused);
    },
  });
}
