// The workflows of two made-up kinds. What their steps do is up to each test.
import type { Kind } from '../../src/api/kind.ts';
import { resource, type Name } from '../../src/api/resource.ts';
import { job, type Handover } from '../../workflows/core/job.ts';
import { reconcile } from '../../workflows/core/loop.ts';
import type { Pass } from '../../workflows/core/pass.ts';
import { saga } from '../../workflows/core/saga.ts';
import { effects } from '../../workflows/core/steps.ts';

export { sweep } from '../../workflows/core/sweep.ts';

export const FINALIZER = 'loop.example.com/cleanup';
export const WANTED = 'loop.example.com/wanted';
export const WIDGET: Kind = {
  ...resource('loop.example.com/v1', 'Widget'),
  module: 'loop',
  finalizer: FINALIZER,
};
export const GADGET: Kind = {
  ...resource('loop.example.com/v1', 'Gadget'),
  finalizer: FINALIZER,
  module: 'loop',
  foreign: true,
  wanted: ({ metadata }) => metadata.annotations?.[WANTED] === 'true',
};

const { act } = effects<any>({ retry: { initialInterval: 10, maximumAttempts: 2 } }) as any;

const step = (pass: Pass, name: string) => act(`Step ${name}`, pass.ref, name);

/** Each word is a step with an undo, except `commit`. */
export async function buildWidget(start: Handover, steps: string[]) {
  const procedure = (pass: Pass) =>
    saga(async ({ undoWith, commit }) => {
      for (const name of steps) {
        if (name === 'commit') commit();
        else undoWith(() => step(pass, `undo ${name}`));
        await step(pass, name);
        pass.note({ status: { reached: name } });
      }
    });
  return job(start, { kind: WIDGET, procedure });
}

export const reconcileWidget = (name: Name) => reconcile(WIDGET, name);
export const reconcileGadget = (name: Name) => reconcile(GADGET, name);
