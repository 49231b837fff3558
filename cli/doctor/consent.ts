import PQueue from 'p-queue';
import type { Finding } from '../../activities/core/module.ts';
import { isPaused } from '../../src/api/kind.ts';
import { kindsOf, type Module } from '../../src/api/module.ts';
import { pathOf, type Consent } from '../../src/api/resource.ts';
import { RECORD_FORMAT, recordOf, type Inputs } from '../../src/api/run.ts';
import { withInputs } from '../../src/clients/kube/tracking.ts';
import { annotateCommand, annotationsToCommit, splitInputs, type UsesOf } from '../../src/plan/consent.ts';
import { AsIfApplied } from '../cluster/as-if-applied.ts';
import { listObjects, type Found } from '../cluster/objects.ts';
import type { Session } from '../cluster/session.ts';
import { ok, warning } from './finding.ts';

const CONCURRENCY = 8;

/** An object that is paused, or that this release has yet to serve, may have no answers in its status, so its preview is asked. */
async function usesIn(session: Session, module: Module): Promise<UsesOf[]> {
  const { found } = await listObjects(session.kube, kindsOf(module));
  const hooks = await session.open(module, new AsIfApplied(session.kube));
  async function usesOf({ kind, object }: Found): Promise<Record<string, Consent>> {
    const inputs: Inputs = {};
    const preview = hooks.previews?.find((candidate) => candidate.kind === kind);
    const unasked = isPaused(object, kind) || recordOf(object)?.format !== RECORD_FORMAT;
    if (unasked && !object.metadata.deletionTimestamp)
      await withInputs(inputs, async () => preview?.changes(object)).catch(() => undefined);
    return { ...object.status?.sharedUses, ...splitInputs(inputs).uses };
  }
  try {
    return await new PQueue({ concurrency: CONCURRENCY }).addAll(
      found.map((one) => async () => ({
        namespace: one.object.metadata.namespace ?? '',
        uses: await usesOf(one),
      })),
    );
  } finally {
    await hooks.close?.();
  }
}

export async function checkConsent(session: Session, modules: Module[]): Promise<Finding[]> {
  const users = await Promise.all(modules.map((module) => usesIn(session, module)));
  const findings = annotationsToCommit(users.flat()).map(({ type, name, namespaces }) =>
    warning(
      `${type.split('.')[0]} ${pathOf(name)} is used from other namespaces that it has not allowed, because they were served before. ` +
        `Commit this annotation to its manifest (declare one if it has none), less any namespace that is to lose access: ${annotateCommand(type, name, namespaces)}`,
    ),
  );
  return findings.length > 0 ? findings : [ok("No namespace uses another's things without its consent.")];
}
