// A kind's credential as the core rotates it: only in the instance that it was issued in, and within the worker's reach.
import type { Holder } from '../../src/api/rotation.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { superseded } from '../../src/api/run.ts';
import { idsIn } from '../../src/plan/zitadel/ids.ts';
import type { Credential } from '../core/rotation/credential.ts';
import { inTurn } from './effects.ts';
import type { Handler } from './handler.ts';
import { isMoving } from './instance.ts';
import { confine } from './projects.ts';
import type { Open, Session } from './session.ts';

export function credentialsOf(handler: Handler, open: Open): Credential<Managed>[] | undefined {
  const { kind, credential: rules } = handler;
  if (!rules) return undefined;

  /** Does nothing for a resource that leaves the holder's instance, which keeps what it has. */
  async function at<T>(
    object: Managed,
    { instanceId, projectId }: Partial<Holder>,
    work: (session: Session) => Promise<T>,
  ): Promise<T | undefined> {
    const session = await untracked(() => open(kind));
    const moving = await isMoving(session, handler, object);
    if (moving || (instanceId && instanceId !== session.instanceId)) return undefined;
    await confine(session, { projectId });
    return work(session);
  }

  const { traits, note, noted, revoke } = rules;
  const credential: Credential<Managed> = {
    ...traits,
    system: 'Zitadel',
    inUse: (object) =>
      at(object, { projectId: object.status?.projectId }, (session) => rules.inUse(session, object)),
    note: note && (async (object, _holder, { days }) => note(object, days)),
    noted: async (object, holder, text) =>
      (await at(object, holder, async (session) => noted?.(session, idsIn(holder), text))) ?? [],

    async issue(object, holder, text = '') {
      const issued = await inTurn(holder, () =>
        at(object, holder, (session) => rules.issue(session, object, idsIn(holder), text)),
      );
      if (!issued) throw superseded();
      return issued;
    },

    works: async (object, { holder, ...issued }) =>
      !!(await at(object, holder, (session) => rules.works(session, idsIn(holder), issued))),
    store: (object, issued) => at(object, issued.holder, (session) => rules.store(session, object, issued)),
    revoke:
      revoke &&
      ((object, { id, holder }) =>
        inTurn(holder, () => at(object, holder, (session) => revoke(session, object, idsIn(holder), id)))),
  };
  return [credential];
}
