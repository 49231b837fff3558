import type { SmtpEffects } from '../../activities/provider/smtp-effects.ts';
import type { Ref } from '../../src/api/kind.ts';
import type { StepResult } from '../../src/api/plan.ts';
import { DISPLACED, SMTP_CONFIG } from '../../src/api/provider/kinds.ts';
import type { SmtpSwitch } from '../../src/api/provider/steps.ts';
import { smtpFindings } from '../../src/plan/provider/present.ts';
import { job, type Handover, type JobResult } from '../core/job.ts';
import type { Pass } from '../core/pass.ts';
import { saga } from '../core/saga.ts';
import { effects } from '../core/steps.ts';

const {
  trySmtpLogin,
  testSmtpProvider,
  addSmtpProvider,
  activateSmtpProvider,
  listSmtpProviders,
  removeSmtpProvider,
} = effects<SmtpEffects>();
// Zitadel's list trails its writes, which is no reason to undo them.
const { confirmSmtpProvider } = effects<SmtpEffects>({
  retry: { initialInterval: '200 milliseconds', maximumInterval: '3 seconds', maximumAttempts: 10 },
});

/** The previous provider comes back first: if that fails, the new one is better than none. */
async function switchBack(ref: Ref, plan: SmtpSwitch, id: string | undefined): Promise<void> {
  const { via, wanted, existing, previous, active } = plan;
  if (id && active && previous && previous !== id)
    await activateSmtpProvider(`Send through provider ${previous} again`, ref, { via, id: previous });
  const listed = await listSmtpProviders('Find what this run added', ref, { via, wanted, expected: !id });
  for (const added of new Set([id, ...listed])) {
    if (added && !existing.includes(added))
      await removeSmtpProvider(`Remove the new provider ${added}`, ref, { via, id: added });
  }
}

/** Try, add, activate, remove: at no moment is there no active provider, and a later pass can go on from any of them. */
async function switchProvider(pass: Pass, plan: SmtpSwitch): Promise<StepResult> {
  const { ref } = pass;
  const { via, wanted, active, change } = plan;
  const trial = { via, wanted, change };
  const { login, ...found } = plan.tryLogin
    ? await trySmtpLogin(`Try the new settings at ${wanted.host}`, ref, trial)
    : {};
  pass.note(found, { annotations: { [DISPLACED]: plan.displaced } });
  await pass.progress('Switching', `Setting up the provider for ${wanted.host}.`);

  return saga(async ({ undoWith, commit }) => {
    let id = plan.keep;
    undoWith(() => switchBack(ref, plan, id));
    id ??= await addSmtpProvider(`Add a provider for ${wanted.host}`, ref, { via, wanted });
    if (login)
      pass.note(
        (await testSmtpProvider(`Have Zitadel test provider ${id}`, ref, { ...trial, id, login })).now,
      );
    // The list may be stale, so the provider to keep is activated even if it seems active.
    if (active) await activateSmtpProvider(`Send through provider ${id}`, ref, { via, id });
    const shown = { via, id, active };
    const ours = await confirmSmtpProvider(`Wait until Zitadel shows provider ${id}`, ref, shown);
    commit();

    for (const old of new Set([...plan.obsolete, ...ours]))
      if (old !== id) await removeSmtpProvider(`Remove the old provider ${old}`, ref, { via, id: old });
    return { afterwards: smtpFindings({ ...wanted, id, active, ours: true }) };
  });
}

export const switchSmtpProvider = (start: Handover, plan: SmtpSwitch): Promise<JobResult<StepResult>> =>
  job(start, { kind: SMTP_CONFIG, procedure: (pass) => switchProvider(pass, plan) });
