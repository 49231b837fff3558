import type { InstanceReads } from '../../activities/provider/instance.ts';
import { EXTERNAL_NAME, INSTANCE } from '../../src/api/provider/kinds.ts';
import type { InstanceStatus } from '../../src/api/provider/schema.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { requireBoundId } from '../../src/plan/provider/instance.ts';
import { presentManaged } from '../../src/plan/provider/present.ts';
import { reconcile } from '../core/old-loop.ts';
import { reads } from '../core/steps.ts';

const { observeInstance } = reads<InstanceReads>();

/** An Instance only looks, so deleting it needs neither Zitadel nor credentials. */
export async function reconcileInstance(name: Name): Promise<State> {
  return reconcile<InstanceStatus>(name, {
    kind: INSTANCE,
    present: presentManaged,
    async apply(pass) {
      const seen = await observeInstance('Ask Zitadel which instance it is', pass.ref);
      requireBoundId(seen);
      pass.setAnnotations({ [EXTERNAL_NAME]: seen.found.id });
      pass.setStatus({ atProvider: seen.found });
      pass.ready.message = `Observed instance ${seen.found.id}.`;
    },
  });
}
