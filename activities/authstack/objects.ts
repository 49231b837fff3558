// The effects that write a stack's Kubernetes objects.
import {
  CHILD_NOUNS,
  type ChildRef,
  type ChildStep,
  type ObjectSteps,
} from '../../src/api/authstack/steps.ts';
import { DEPLOYMENT, SECRET } from '../../src/api/builtin.ts';
import { DELETION_POLICY } from '../../src/api/kind.ts';
import { SERVER_REMOVED } from '../../src/api/provider/kinds.ts';
import { describe, matchesLabels } from '../../src/api/resource.ts';
import { unless } from '../../src/clients/kube/errors.ts';
import { patchMetadata, retryOnConflict } from '../../src/clients/kube/update.ts';
import { backupOf, copyFor, restoredFrom, returnBackupOf } from '../../src/plan/authstack/backup.ts';
import { databaseRecordOf, recordSecret } from '../../src/plan/authstack/database-record.ts';
import { guardOf } from '../../src/plan/authstack/keep-database.ts';
import { leftoversToRemove } from '../../src/plan/authstack/legacy.ts';
import type { Located } from '../../src/plan/authstack/observation.ts';
import { refreshesFor } from '../../src/plan/authstack/pat-readers.ts';
import { repairFor } from '../../src/plan/authstack/release-drift.ts';
import { credentialsToDelete } from '../../src/plan/authstack/removal.ts';
import { dueRestarts } from '../../src/plan/authstack/restarts.ts';
import { confirmedId } from '../../src/plan/authstack/services.ts';
import { SWITCHING } from '../../src/plan/authstack/smtp.ts';
import { childWrite, isNamed } from '../../src/plan/authstack/stage-plan.ts';
import { existingIn } from '../../src/plan/authstack/stages.ts';
import { configsToRelease } from '../../src/plan/authstack/users.ts';
import type { Installation, Works } from './installation.ts';

/** One that has gone meanwhile needs nothing. */
async function annotate(at: Installation, where: Located, annotations: object): Promise<void> {
  await unless('NotFound', at.clusterOf(where).patch(where.type, where, { metadata: { annotations } }));
}

async function applyChild(at: Installation, ref: ChildRef): Promise<void> {
  const write = await at.ask((seen) => childWrite(seen, ref));
  if (!write) return;
  const { child, found, wanted } = write;
  const letGo = { annotations: { [DELETION_POLICY]: 'orphan' } };
  if (found?.metadata.deletionTimestamp) await patchMetadata(at.clusterOf(child), child.type, found, letGo);
  else await at.clusterOf(child).apply(child.type, wanted);
}

async function deleteChild(at: Installation, ref: ChildRef): Promise<void> {
  const child = await at.ask((seen) => existingIn(seen, ref.stage).find((one) => isNamed(one, ref)));
  if (!child) return;
  // A paused Config would never finish its deletion.
  if (matchesLabels(child.object.metadata.annotations, SWITCHING))
    await annotate(at, child, Object.fromEntries(Object.keys(SWITCHING).map((key) => [key, null])));
  await at.clusterOf(child).delete(child.type, child.object.metadata);
}

async function copyCredentials({ ask, target }: Installation, name?: string): Promise<void> {
  const copy = await ask((seen) => copyFor(seen, name));
  if (copy) await target.create(SECRET, copy);
}

async function putBackCredentials(at: Installation, backup: string, onlyPat = false): Promise<void> {
  for (const secret of await at.ask((seen) => restoredFrom(seen, backup, { onlyPat })))
    await at.target.apply(SECRET, secret);
}

const childWorks = Object.fromEntries(
  [...CHILD_NOUNS.values()].flatMap((noun) => [
    [`apply${noun}`, applyChild],
    [`delete${noun}`, deleteChild],
  ]),
) as Works<Record<ChildStep, ChildRef>>;

export const objectWorks: Works<ObjectSteps> = {
  ...childWorks,

  guardDatabase: (at, { target }) =>
    retryOnConflict(async () => {
      for (const { where, patch } of (await at.ask(guardOf))?.changes ?? [])
        if (describe(where.type, where) === target) await at.clusterOf(where).patch(where.type, where, patch);
    }),

  async recordDatabaseFacts({ ask, target, stack }) {
    const record = await ask(databaseRecordOf);
    if (record) await target.apply(SECRET, recordSecret(stack, record));
  },

  // The login's pods would not start on a database that was used before, without its PAT.
  async backUpCredentials(at) {
    const { ask, target, stack } = at;
    const [backup, earlier] = await ask((seen) => [backupOf(seen), returnBackupOf(seen)] as const);
    if (!backup) return;
    await copyCredentials(at, backup.secret);
    if (earlier) await putBackCredentials(at, earlier);
    if (backup.record) await target.apply(SECRET, recordSecret(stack, backup.record));
  },

  async restoreCredentials(at, { secret, onlyPat }) {
    await copyCredentials(at);
    await putBackCredentials(at, secret, onlyPat);
  },

  async restoreReleaseObject(at, { target }) {
    const repair = await at.ask((seen) => repairFor(seen, target));
    if (repair?.verb === 'create') await at.target.create(repair.where.type, repair.object);
    else if (repair) await at.target.merge(repair.where.type, repair.object);
  },

  async restartPods({ ask, target: cluster }, { target }) {
    const due = (await ask(dueRestarts)).filter(({ where }) => describe(where.type, where) === target);
    const annotations = Object.fromEntries(due.map(({ annotation, value }) => [annotation, value]));
    const patch = { spec: { template: { metadata: { annotations } } } };
    if (due[0]) await cluster.patch(DEPLOYMENT, due[0].where, patch);
  },

  async refreshPatReaders(at, { push }) {
    for (const { where, annotations } of await at.ask((seen) => refreshesFor(seen, push)))
      await annotate(at, where, annotations);
  },

  async removeEarlierDiscovery({ ask, target, object }) {
    if ((await ask(confirmedId)) !== object.status?.instanceId) return;
    for (const { type, metadata } of await ask(leftoversToRemove)) await target.delete(type, metadata);
  },

  async releaseZitadelUsers(at) {
    for (const config of await at.ask(configsToRelease))
      await annotate(at, config, { [SERVER_REMOVED]: 'true' });
  },

  async deleteBootstrapCredentials({ ask, target }) {
    for (const { metadata } of await ask(credentialsToDelete)) await target.delete(SECRET, metadata);
  },
};
