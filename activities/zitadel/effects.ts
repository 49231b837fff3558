import type { Ref } from '../../src/api/kind.ts';
import type { StepContext, StepResult } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import type { StepArgs, ZitadelSteps } from '../../src/api/zitadel/steps.ts';
import { exclusively } from '../../src/clients/step.ts';
import { keepingReady, wasServed } from '../../src/plan/zitadel/binding.ts';
import { idsIn } from '../../src/plan/zitadel/ids.ts';
import { load, type Effects } from '../core/module.ts';
import type { Effect, Handler } from './handler.ts';
import { isMoving } from './instance.ts';
import { confine } from './projects.ts';
import { record } from './record.ts';
import type { Open } from './session.ts';

export function effectsOf(handler: Handler, open: Open): Effects<ZitadelSteps> {
  const { kind } = handler;
  const move: Effect<Managed> = (session, object, { status }) => record(session, object, status);

  const guarded =
    (effect: Effect<Managed>) =>
    (ref: Ref, args: StepArgs | undefined, planned: StepContext): Promise<StepResult> => {
      const ids = { ...idsIn(planned.ids), ...args?.ids };
      // Writes under one parent share a sequence in Zitadel, and fail when they collide.
      return exclusively(`zitadel ${ids.projectId ?? ids.userId ?? ids.orgId}`, async () => {
        const session = await open(kind);
        const object = await load<Managed>(session.kube, kind, ref);
        // The worker may have been pointed elsewhere since the step was planned.
        const moving = await isMoving(session, handler, object);
        if (
          (moving && effect !== move) ||
          (planned.ids.instanceId ?? session.instanceId) !== session.instanceId
        )
          throw superseded();
        // The step may remove the very thing that told the instance.
        if (!moving && !object.status?.instanceId && wasServed(object))
          await record(session, object, keepingReady(object));
        await confine(session, ids);
        return (await effect(session, object, { ...args, ids, changes: planned.changes })) ?? {};
      });
    };

  const steps = Object.entries<Effect<Managed>>({ ...handler.steps, [`move${kind.kind}`]: move });
  return Object.fromEntries(steps.map(([name, effect]) => [name, guarded(effect)]));
}
