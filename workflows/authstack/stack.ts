import type { StackEffects, StackReads } from '../../activities/authstack/index.ts';
import type { Survey } from '../../activities/authstack/survey.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { INSTANCE_OBSERVED, RELEASE_READY } from '../../src/plan/authstack/present.ts';
import { condition } from '../../src/plan/conditions.ts';
import { independently } from '../core/failure.ts';
import { holdSecrets } from '../core/old-held-secrets.ts';
import { job, runJob, type Handover, type JobResult } from '../core/job.ts';
import { reconcile } from '../core/old-loop.ts';
import { effects, reads } from '../core/steps.ts';
import { observeInstance, shareCredentials, withdrawInstance } from './credentials.ts';
import { awaitZitadel, runRelease } from './release.ts';
import { removeStack } from './remove.ts';
import { secureAdmin } from './safeguards.ts';
import { served, type StackPass } from './served.ts';
import { serveSmtp } from './smtp.ts';

const { readStackStanding, checkStackSpec } = reads<StackReads>();
const { claimSite, restrictProviderConfigs } = effects<StackEffects>();

/** Comes first, so that an ID that no longer holds is withdrawn whatever else goes wrong. True once installed. */
async function checkStanding(pass: StackPass): Promise<boolean> {
  const {
    installed,
    discovers,
    doubt,
    status = {},
    outdatedConfigs = [],
  } = await readStackStanding('Check the published instance ID', pass.ref);
  pass.setStatus(status);
  if (!discovers || doubt) withdrawInstance(pass);
  if (!discovers) pass.setCondition(INSTANCE_OBSERVED, null);
  if (doubt) pass.setCondition(INSTANCE_OBSERVED, condition(false, 'InstanceNotObserved', doubt));
  if (!installed)
    pass.setCondition(RELEASE_READY, condition(false, 'Installing', 'Zitadel is not installed yet.'));
  if (outdatedConfigs.length > 0)
    await restrictProviderConfigs(`Change who may use ${outdatedConfigs.join(' and ')}`, pass.ref);
  return installed;
}

async function claim(pass: StackPass): Promise<Survey> {
  const survey = await checkStackSpec('Check the spec and find the target cluster', pass.ref);
  pass.setStatus(survey.status);
  const held = survey.kubeconfig ? [survey.kubeconfig] : survey.keptSecrets;
  if (held || !survey.claimed) await holdSecrets(pass, held ?? []);
  if (!survey.claimed) await claimSite(`Claim ${survey.release} and its Secrets`, pass.ref);
  return survey;
}

/** The first time, each step waits for the one before it. None waits for the stack's own Ready. */
async function install(pass: StackPass): Promise<void> {
  const survey = await claim(pass);
  await runRelease(pass, survey);
  // Some of them have only just been made.
  if (survey.keptSecrets?.length) await holdSecrets(pass, survey.keptSecrets);
  // With the bootstrap off, a PAT may never come, so nothing else waits for it.
  const credentials = [(): Promise<void> => shareCredentials(pass, survey)];
  const [first, later] = survey.uses.pat ? [credentials, []] : [[], credentials];
  await independently(...first, () => awaitZitadel(pass));
  pass.setStatus({ installed: true });
  await independently(
    ...later,
    () => secureAdmin(pass, survey),
    () => observeInstance(pass, survey),
    () => serveSmtp(pass, survey),
  );
}

/** Afterwards, trouble with one part holds up no other. */
async function keepRunning(pass: StackPass): Promise<void> {
  const survey = await claim(pass);
  await independently(
    () => runRelease(pass, survey),
    () => shareCredentials(pass, survey),
    () => awaitZitadel(pass),
    () => secureAdmin(pass, survey),
    () => observeInstance(pass, survey),
    () => serveSmtp(pass, survey),
  );
}

export async function installAuthStack(start: Handover): Promise<JobResult> {
  return job(start, {
    ...served,
    staysOpen: true,
    procedure: async (pass: StackPass) => ((await checkStanding(pass)) ? keepRunning(pass) : install(pass)),
  });
}

export async function reconcileAuthStack(name: Name): Promise<State> {
  return reconcile(name, {
    ...served,
    async apply(pass: StackPass) {
      if (await checkStanding(pass)) await keepRunning(pass);
      else await runJob(pass, 'Install Zitadel', installAuthStack);
      pass.ready.message = 'Zitadel serves, and everything is as the spec asks.';
    },
    remove: removeStack,
    orphan: (pass) => holdSecrets(pass, []),
  });
}
