import type { RotationEffects } from '../../activities/core/rotation/effects.ts';
import type { Kind } from '../../src/api/kind.ts';
import type { Rotation } from '../../src/api/rotation.ts';
import { job, type Handover, type JobResult } from './job.ts';
import { saga } from './saga.ts';
import { effects } from './steps.ts';

const { issueCredential, proveCredential, storeCredential, withdrawCredential } = effects<RotationEffects>();

/** Issue, prove, store. The old credential is revoked by a later pass, when its overlap has ended. */
export function rotateCredential(start: Handover, rotation: Rotation): Promise<JobResult> {
  const { type, module, noun, replaces } = rotation;
  // The status is saved by now. Written again, it would undo what the store records of the new credential.
  return job(
    { ...start, draft: { ...start.draft, status: {} } },
    {
      kind: { kind: type, module } as Kind,
      procedure: ({ ref }) =>
        saga(async ({ undoWith }) => {
          undoWith(() => withdrawCredential(`Withdraw the new ${noun}, unless it is stored`, ref, rotation));
          const { id, later } = await issueCredential(`Issue a ${noun} to follow ${replaces}`, ref, rotation);
          if (later) return;
          await proveCredential(`See that the new ${noun} ${id} works`, ref, rotation);
          await storeCredential(`Store ${noun} ${id} in place of ${replaces}`, ref, rotation);
        }),
    },
  );
}
