// The workflows of two made-up kinds. What their steps do is up to each test.
import type { Kind } from '../../src/api/kind.ts';
import { resource, type Name } from '../../src/api/resource.ts';
import { job, runJob, type Handover } from '../../workflows/core/job.ts';
import { reconcile } from '../../workflows/core/loop.ts';
import type { Pass } from '../../workflows/core/pass.ts';
import { saga } from '../../workflows/core/saga.ts';
import { effects, reads } from '../../workflows/core/steps.ts';

export { sweep } from '../../workflows/core/sweep.ts';

export const FINALIZER = 'loop.example.com/cleanup';
export const WANTED = 'loop.example.com/wanted';
export const WIDGET: Kind = { ...resource('loop.example.com/v1', 'Widget'), finalizer: FINALIZER };
export const GADGET: Kind = {
  ...resource('loop.example.com/v1', 'Gadget'),
  finalizer: FINALIZER,
  foreign: true,
  wanted: ({ metadata }) => metadata.annotations?.[WANTED] === 'true',
};

const { readSpec } = reads<any>() as any;
const { act } = effects<any>({ retry: { initialInterval: 10, maximumAttempts: 2 } }) as any;

const step = (pass: Pass, name: string) => act(`Step ${name}`, pass.ref.name, name);

/** Each word is a step with an undo, except `commit`. */
export async function buildWidget(start: Handover, steps: string[]) {
  const procedure = (pass: Pass<any>) =>
    saga(async ({ undoWith, commit }) => {
      for (const name of steps) {
        if (name === 'commit') commit();
        else undoWith(() => step(pass, `undo ${name}`));
        await step(pass, name);
        pass.setStatus({ reached: name });
      }
    });
  return job(start, { kind: WIDGET, procedure });
}

export const reconcileWidget = (name: Name) =>
  reconcile<any>(name, {
    kind: WIDGET,
    async apply(pass) {
      const { value, steps } = await readSpec('Read the spec', pass.ref);
      await (steps ? runJob(pass, 'Build it', buildWidget, steps) : step(pass, 'apply'));
      pass.setStatus({ value });
    },
    remove: (pass) => step(pass, 'remove'),
  });

export const reconcileGadget = (name: Name) =>
  reconcile<any>(name, {
    kind: GADGET,
    present: ({ state, reason }) => ({
      conditions: {
        Ours: state === 'Removed' ? null : { status: state === 'Ready' ? 'True' : 'False', reason },
      },
    }),
    async apply(pass) {
      await step(pass, 'apply');
      pass.setStatus({ ours: 'set' });
    },
    async remove(pass) {
      await step(pass, 'remove');
      pass.setStatus({ ours: null });
    },
  });
