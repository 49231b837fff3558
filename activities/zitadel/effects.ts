import type { Ref } from '../../src/api/kind.ts';
import type { StepContext, StepResult } from '../../src/api/plan.ts';
import { superseded } from '../../src/api/run.ts';
import { PROJECT_USERS } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import type { StepArgs, ZitadelSteps } from '../../src/api/zitadel/steps.ts';
import { exclusively } from '../../src/clients/step.ts';
import { keepingReady, wasServed } from '../../src/plan/zitadel/binding.ts';
import { idsIn } from '../../src/plan/zitadel/ids.ts';
import { load, type Effects } from '../core/module.ts';
import { claimProject } from './consent.ts';
import type { Effect, Handler, Steps } from './handler.ts';
import { isMoving } from './instance.ts';
import { confine } from './projects.ts';
import { record } from './record.ts';
import type { Open } from './session.ts';

const rewriteStatus: Effect<Managed> = (session, object, { status }) => record(session, object, status);

/** Writes under one parent share a sequence in Zitadel, and fail when they collide. */
export const inTurn = <T>({ projectId, userId, orgId }: Ids, write: () => Promise<T>): Promise<T> =>
  exclusively(`zitadel ${projectId ?? userId ?? orgId}`, write);

export function effectsOf(handler: Handler, open: Open): Effects<ZitadelSteps> {
  const { kind } = handler;
  const move = `move${kind.kind}` as const;

  const guarded =
    (name: string, effect: Effect<Managed>) =>
    (ref: Ref, args: StepArgs | undefined, planned: StepContext): Promise<StepResult> => {
      const ids = { ...idsIn(planned.ids), ...args?.ids };
      return inTurn(ids, async () => {
        const session = await open(kind);
        const object = await load<Managed>(session.kube, kind, ref);
        // The worker may have been pointed elsewhere since the step was planned.
        const moving = await isMoving(session, handler, object);
        const isElsewhere = (planned.ids.instanceId ?? session.instanceId) !== session.instanceId;
        if (isElsewhere || (moving && name !== move)) throw superseded();
        // The step may remove the very thing that told the instance.
        if (!moving && !object.status?.instanceId && wasServed(object))
          await record(session, object, keepingReady(object));
        await confine(session, ids);
        return (await effect(session, object, { ...args, ids, changes: planned.changes })) ?? {};
      });
    };

  const steps: Steps<Managed> = { ...handler.steps, [move]: rewriteStatus };
  if (PROJECT_USERS.includes(kind)) steps[`claimProjectFor${kind.kind}`] = claimProject;
  if (PROJECT_USERS.includes(kind) && !handler.leaveProject) steps[`forget${kind.kind}`] = rewriteStatus;
  return Object.fromEntries(Object.entries(steps).map(([name, effect]) => [name, guarded(name, effect)]));
}
