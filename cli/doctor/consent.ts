import { ok, warning, type Finding } from '../../activities/core/finding.ts';
import { isPaused } from '../../src/api/kind.ts';
import { kindsOf, type Module } from '../../src/api/module.ts';
import { RECORD_FORMAT, recordOf } from '../../src/api/record.ts';
import { pathOf } from '../../src/api/resource.ts';
import { annotateCommand, annotationsToCommit, splitInputs, type UsesOf } from '../../src/plan/consent.ts';
import { listObjects, type Found } from '../cluster/objects.ts';
import { withPlans } from '../cluster/plans.ts';
import type { Session } from '../cluster/session.ts';

/** An object that is paused, or that this release has yet to serve, may have no answers in its status. */
const isUnasked = ({ kind, object }: Found): boolean =>
  !object.metadata.deletionTimestamp &&
  (isPaused(object, kind) || recordOf(object)?.format !== RECORD_FORMAT);

async function usesIn(session: Session, module: Module): Promise<UsesOf[]> {
  const { found } = await listObjects(session.kube, kindsOf(module));
  const asked = await session.withModules([module], (opened) =>
    withPlans(opened, found.filter(isUnasked), () => 'apply'),
  );
  return [...asked, ...found.filter((one) => !isUnasked(one)).map((one) => ({ ...one, inputs: {} }))].map(
    ({ object, inputs }) => ({
      namespace: object.metadata.namespace ?? '',
      uses: { ...object.status?.sharedUses, ...splitInputs(inputs).uses },
    }),
  );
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
