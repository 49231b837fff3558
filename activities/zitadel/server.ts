import { AsyncResource } from 'node:async_hooks';
import PQueue from 'p-queue';
import type { Kind, Ref } from '../../src/api/kind.ts';
import { Problem } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { PROJECT_OWNER_KINDS } from '../../src/api/zitadel/kinds.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { ZitadelPool, type Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { verbOf, type Plan } from '../../src/plan/zitadel/step.ts';
import { driftOfEach, load, type Change, type DriftCheck, type Preview } from '../core/module.ts';
import { connectionOf } from './connection.ts';
import type { Handler, ZitadelEffects, ZitadelReads } from './handler.ts';
import { outOfScope, projectOf } from './references.ts';
import { Session, type Surroundings } from './session.ts';

const ACTIONS: [Change['action'], RegExp][] = [
  ['create', /^(create|add|issue|grant|link|offer)$/],
  ['delete', /^(delete|remove|revoke|reset|unlink)$/],
];

function isSettled(object: Managed, { steps, status, afterwards, conditions = {} }: Plan): boolean {
  const told = Object.entries(conditions).every(
    ([type, facts]) => conditionOf(object, type)?.reason === facts?.reason,
  );
  return (
    steps.length === 0 && told && !mergePatch(object.status, { ...object.status, ...status, ...afterwards })
  );
}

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
      [`observe${kind.kind}`]: async (ref) => this.observe(handler, await read(ref)),
      [`find${kind.kind}Remains`]: async (ref) => {
        const object = await read(ref);
        if (!handler.holdsAnything(object)) return { steps: [] };
        return this.look(kind, async (session) => {
          await confine(session, object.status);
          return handler.remains(session, object);
        });
      },
    };
  }

  effects({ kind, steps }: Handler): ZitadelEffects {
    const effects = Object.entries(steps).map(([name, effect]): [string, ZitadelEffects[string]] => [
      name,
      (ref, request) =>
        this.inTurn(request.ids, async () => {
          this.requireServed(kind);
          const [object, session] = await Promise.all([
            load<Managed>(this.surroundings.kube, kind, ref),
            this.open(),
          ]);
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
            await handler.observe(await (opened ??= this.open({ bulk: true })), object),
          );
        };
        return driftOfEach(kind, differs).find(objects);
      },
    };
  }

  preview(handler: Handler): Preview {
    return {
      kind: handler.kind,
      changes: async (object) =>
        (await this.observe(handler, object)).steps.map((planned) => ({
          action: ACTIONS.find(([, verbs]) => verbs.test(verbOf(planned)))?.[0] ?? 'update',
          system: planned.target.startsWith('Secret ') ? 'Kubernetes' : 'Zitadel',
          target: verbOf(planned) === 'adopt' ? `${planned.target} (adopted)` : planned.target,
          fields: planned.fields,
        })),
    };
  }

  private observe(handler: Handler, object: Managed): Promise<Plan> {
    return this.look(handler.kind, async (session) => {
      const { projectId, secret } = object.status ?? {};
      if (await isInReach(session, projectId)) return handler.observe(session, object);
      // As after the project was deleted and made again. What the status names is not ours to touch any more.
      const leftBehind = `What this resource had in project ${projectId} is out of the worker's reach, and was not removed.`;
      return { ...(await handler.observe(session, { ...object, status: { secret } })), leftBehind };
    });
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

/** In project-owner mode, what lies in another project is out of reach whatever the account could do. */
async function isInReach(session: Session, projectId?: string): Promise<boolean> {
  if (session.ownsInstance || !projectId) return true;
  return (await projectOf(session, session.settings.project ?? '')).projectId === projectId;
}

async function confine(session: Session, { projectId }: Ids = {}): Promise<void> {
  if (!(await isInReach(session, projectId)))
    throw outOfScope(session, `project ${projectId}, where this resource has its object`);
}
