import type { Kind } from '../../src/api/kind.ts';
import type { Name } from '../../src/api/resource.ts';
import { SUPERSEDED, type Draft, type State } from '../../src/api/run.ts';
import { NOT_READY, presentNauth } from '../../src/plan/nats/present.ts';
import { attempt } from '../core/failure.ts';
import { reconcile, type Reconciler } from '../core/old-loop.ts';
import type { Pass } from '../core/pass.ts';

type Procedure = (pass: Pass) => Promise<void>;

/** Takes what an activity has worked out into the pass. */
export function write(
  pass: Pass,
  { status, conditions, labels, annotations, events }: Partial<Draft> = {},
): void {
  pass.setStatus(status ?? {});
  pass.setLabels(labels ?? {});
  pass.setAnnotations(annotations ?? {});
  Object.assign(pass.draft.conditions, conditions);
  pass.draft.events.push(...(events ?? []));
}

/** nauth sends a Warning whenever Ready turns to Errored, which the loop does not for a wait. */
const warning =
  (procedure: Procedure): Procedure =>
  async (pass) => {
    const problem = await attempt(() => procedure(pass));
    if (!problem) return;
    if (![SUPERSEDED, NOT_READY].includes(problem.reason) && pass.subject.readyReason !== 'Errored')
      pass.event('Warning', 'Errored', problem.message);
    throw problem;
  };

/** The loop, for a kind whose Ready is Reconciled, Reconciling or Errored. */
export function reconcileAsNauth(
  name: Name,
  kind: Kind,
  procedures: Omit<Reconciler, 'kind'> & { remove: Procedure },
): Promise<State> {
  const { apply, remove } = procedures;
  return reconcile(name, {
    ...procedures,
    kind,
    present: presentNauth,
    apply: warning(apply),
    remove: warning(remove),
  });
}
