import { AsyncResource } from 'node:async_hooks';
import PQueue from 'p-queue';
import type { Kind, Ref } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { SUPERSEDED, superseded } from '../../src/api/run.ts';
import { PROJECT_OWNER_KINDS } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { scrub } from '../../src/clients/secrecy.ts';
import { ZitadelPool, type Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { keepingReady, unbound, wasServed } from '../../src/plan/zitadel/binding.ts';
import { heldProject } from '../../src/plan/zitadel/project-use.ts';
import { combine, type Plan } from '../../src/plan/zitadel/step.ts';
import { driftOfEach, load, type DriftCheck, type Preview } from '../core/module.ts';
import { connectionOf } from './connection.ts';
import { record, type Handler, type ZitadelEffects, type ZitadelReads } from './handler.ts';
import { isMoving } from './instance.ts';
import {
  changesIn,
  confine,
  isSettled,
  leftInOtherInstance,
  planOf,
  planWhilePaused,
} from './observation.ts';
import { outOfScope } from './projects.ts';
import { Session, type Surroundings } from './session.ts';

/** The one Zitadel that the module serves. It turns each kind's handler into activities, within the worker's mode. */
export class Server {
  private readonly pool = new ZitadelPool();
  private readonly queues = new Map<string, PQueue>();

  constructor(readonly surroundings: Surroundings) {}

  async open({ bulk = false } = {}): Promise<Session> {
    return new Session(this.surroundings, await this.connect(), bulk);
  }

  close(): void {
    this.pool.close();
  }

  reads(handler: Handler): ZitadelReads {
    const { kind } = handler;
    const read = (ref: Ref): Promise<Managed> => load(this.surroundings.kube, kind, ref);
    return {
      [`observe${kind.kind}`]: async (ref) => this.observeOrReport(handler, await read(ref)),
      [`find${kind.kind}Remains`]: async (ref) => {
        const object = await read(ref);
        if (!handler.holdsAnything(object)) return { steps: [] };
        return this.look(kind, async (session) => {
          if (await isMoving(session, handler, object))
            return { steps: [], leftBehind: leftInOtherInstance(object) };
          await confine(session, object.status);
          return handler.remains(session, object);
        });
      },
      ...(handler.withdrawal && {
        [`observe${kind.kind}Consent`]: async (ref) => {
          const object = await read(ref);
          // A pause keeps `ready`, which must not come to vouch for a spec that is edited meanwhile.
          if (!heldProject(object)) return { steps: [], status: keepingReady(object) };
          return this.look(kind, (session) => planWhilePaused(session, handler, object));
        },
      }),
    };
  }

  effects(handler: Handler): ZitadelEffects {
    const { kind } = handler;
    const move = `move${kind.kind}`;
    const steps: Handler['steps'] = {
      ...handler.steps,
      // A second try finds the resource bound here, with nothing in its status yet.
      [move]: (session, object) => record(session, kind, object, unbound(object).patch),
    };
    const effects = Object.entries(steps).map(([name, effect]): [string, ZitadelEffects[string]] => [
      name,
      (ref, request) =>
        this.inTurn(request.ids, async () => {
          this.requireServed(kind);
          const [object, session] = await Promise.all([
            load<Managed>(this.surroundings.kube, kind, ref),
            this.open(),
          ]);
          // The worker may have been pointed elsewhere since the step was planned.
          const moving = await isMoving(session, handler, object);
          if ((moving && name !== move) || (request.instanceId ?? session.instanceId) !== session.instanceId)
            throw superseded();
          // The step may remove the very thing that told the instance.
          if (!moving && !object.status?.instanceId && wasServed(object))
            await record(session, kind, object, keepingReady(object));
          await confine(session, request.ids);
          return (await effect(session, object, request)) ?? {};
        }),
    ]);
    return Object.fromEntries(effects);
  }

  drift(handler: Handler): DriftCheck {
    const { kind } = handler;
    return {
      kind,
      find: async (objects) => {
        let opened: Promise<Session> | undefined;
        const differs = async (object: Managed): Promise<boolean> => {
          this.requireServed(kind);
          return !isSettled(
            object,
            await planOf(await (opened ??= this.open({ bulk: true })), handler, object),
          );
        };
        return driftOfEach(kind, differs).find(objects);
      },
    };
  }

  preview(handler: Handler): Preview {
    return {
      kind: handler.kind,
      changes: async (object) => changesIn(await this.observe(handler, object)),
    };
  }

  private observe(handler: Handler, object: Managed): Promise<Plan> {
    return this.look(handler.kind, (session) => planOf(session, handler, object));
  }

  /** A pass that throws records nothing, so one that has something to keep returns its problem. */
  private async observeOrReport(handler: Handler, object: Managed): Promise<Plan> {
    const status = keepingReady(object);
    try {
      return combine({ status }, await this.observe(handler, object));
    } catch (error) {
      if (!status.servedGeneration || !(error instanceof Problem) || error.reason === SUPERSEDED) throw error;
      return { steps: [], status, problem: { ...error.facts, message: scrub(error.message) } };
    }
  }

  private async connect(): Promise<Zitadel> {
    const { endpoint, credential, origin } = await connectionOf(
      this.surroundings.kube,
      this.surroundings.settings,
    );
    return this.pool.connect(endpoint, credential, origin);
  }

  /** The worker's credentials become an input only of a pass that they hold up, so a rotation wakes nothing else. */
  private async look(kind: Kind, work: (session: Session) => Promise<Plan>): Promise<Plan> {
    this.requireServed(kind);
    const session = await untracked(() => this.open()).catch(() => this.open());
    try {
      return await work(session);
    } catch (error) {
      const heldUp = error instanceof Problem && /^(Zitadel|InvalidCredentials)/.test(error.reason);
      throw heldUp && (await this.connect()) !== session.zitadel ? superseded() : error;
    }
  }

  private requireServed(kind: Kind): void {
    if (this.surroundings.settings.mode === 'project-owner' && !PROJECT_OWNER_KINDS.includes(kind))
      throw outOfScope(this.surroundings, `the kind ${kind.kind}`);
  }

  /** Writes under one parent share a sequence in Zitadel, and fail when they collide. */
  private async inTurn<T>({ projectId, userId, orgId }: Ids, work: () => Promise<T>): Promise<T> {
    const key = projectId ?? userId ?? orgId ?? 'instance';
    const queue =
      this.queues.get(key) ?? new PQueue({ concurrency: 1 }).on('idle', () => this.queues.delete(key));
    this.queues.set(key, queue);
    // The queue runs its tasks in the context of whichever came before, and errors are scrubbed by context.
    return queue.add(AsyncResource.bind(work), { throwOnTimeout: true });
  }
}
