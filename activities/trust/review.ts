// The publisher's look at everything, which also brings the copies, its progress and the records' status up to date.
import { messageOf } from '../../src/api/problem.ts';
import type { FileContents } from '../../src/api/trust/backend.ts';
import type { Progress } from '../../src/api/trust/schema.ts';
import { log } from '../../src/clients/log.ts';
import { placesOf } from '../../src/plan/trust/entries.ts';
import { readmitted } from '../../src/plan/trust/failed-reload.ts';
import { explain } from '../../src/plan/trust/marks.ts';
import { needsObstacle, planMirror } from '../../src/plan/trust/mirror.ts';
import * as publication from '../../src/plan/trust/publication.ts';
import type { Followed, Published } from '../../src/plan/trust/publication.ts';
import { withdrawAbandoned } from './orphans.ts';
import { saveProgress, setMarks } from './progress.ts';
import { listRecords, observePublished } from './records.ts';
import type { Services } from './services.ts';

// A revocation waits for this look, and only a refusal matters to it.
const GLANCE_MS = 2000;
const NO_CRD = 'The CRD IssuerMirror is missing. Apply the output of authloom crds --modules trust.';

export async function mirrorObstacle({ mirror }: Services, file?: FileContents): Promise<string | undefined> {
  const wanted = mirror.wanted();
  return file?.copies.served ? wanted && (await mirror.obstacleAt(wanted))?.message : NO_CRD;
}

export const explainDelay = async (services: Services, message: string): Promise<void> =>
  setMarks(services, explain(await listRecords(services.kube), message));

/** Keys leave their copy at once. So neither a slow reload nor one that is under way lets them in. */
async function updateCopies({ records, contents, limits }: Published): Promise<void> {
  const { admitted } = placesOf(records, contents, limits);
  const held = admitted.filter(({ metadata }) => contents.ours.has(metadata.name)).map(({ spec }) => spec);
  await Promise.all([
    contents.file?.copies.emptyOthers(admitted.map(({ metadata }) => metadata.name)),
    contents.file?.copies.put(held),
  ]).catch((error: unknown) => log.warn(`Cannot update the copies of the issuers: ${messageOf(error)}`));
}

/** Moves towards the mirror or away from it, and saves the progress. */
async function advance(services: Services, seen: Published, followed: Followed): Promise<Progress> {
  const { mirror } = services;
  const { progress } = followed;
  const { file, ours } = seen.contents;
  if (!file) return progress;
  const glance = progress.mirror && (await mirror.obstacleAt(progress.mirror, GLANCE_MS));
  const refused = !file.copies.served || (glance?.refused ?? false);
  const facts = { wanted: mirror.wanted(), refused, file: publication.fileStateOf(seen, followed) };
  const obstacle = needsObstacle(progress, facts) ? await mirrorObstacle(services, file) : progress.obstacle;
  // Asked before the entry is written too: its copy must be there first.
  const accepted = progress.trial && file.copies.served && (await mirror.passes(progress.trial));
  const next = planMirror(progress, {
    ...facts,
    obstacle,
    trial: accepted ? 'accepted' : file.hasTrial ? 'written' : 'absent',
    hasIssuers: ours.size > 0,
    lagMs: seen.backend.lagMs,
    now: Date.now(),
  });
  if (next.trial && next.trial.startedAt !== progress.trial?.startedAt) await mirror.passes(next.trial);
  await saveProgress(services, next);
  await setMarks(services, readmitted(seen.records, progress, next));
  return next;
}

export async function review(services: Services): Promise<publication.Publication> {
  await withdrawAbandoned(services);
  let seen = await observePublished(services);
  await updateCopies(seen);
  const followed = publication.followReload(seen, await services.reloads());
  const { mirror, trial } = await advance(services, seen, followed);
  if (mirror !== followed.progress.mirror || trial !== followed.progress.trial)
    seen = await observePublished(services);
  await setMarks(services, publication.marksOf(seen, followed));
  const delay = publication.delayOf(seen);
  if (delay) await explainDelay(services, delay);
  return publication.planPublication(seen, followed);
}
