import { refOf, type Kind, type Ref } from '../../src/api/kind.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import type { Ids, Managed, StatusPatch } from '../../src/api/zitadel/schema.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { mergePatch } from '../../src/plan/status.ts';
import type { Facts, Plan, Step } from '../../src/plan/zitadel/step.ts';
import { load } from '../core/module.ts';
import type { Session } from './session.ts';

export type Request = Pick<Step, 'item' | 'fields' | 'status'> & {
  ids: Ids;
  /** The instance that the step was planned for. */
  instanceId?: string | null;
};
export type Effect<O> = (session: Session, object: O, request: Request) => Promise<Facts> | Promise<void>;

/** All that one kind adds to the module. */
export interface Handler<O extends Managed = Managed> {
  kind: Kind;
  /** What it takes to bring Zitadel to the spec. It writes nothing, so it also serves the sweep and `authloom plan`. */
  observe(session: Session, object: O): Promise<Plan>;
  /** Whether this Zitadel has what the status points to. */
  recognises(session: Session, object: O): Promise<boolean>;
  /** False if deleting the resource needs no Zitadel. */
  holdsAnything(object: O): boolean;
  remains(session: Session, object: O): Promise<Plan>;
  /** What ends its use of a project, if the project's owner has refused that. */
  withdrawal?(session: Session, object: O): Promise<Plan | undefined>;
  /** An activity for each step that its plans may name. */
  steps: Record<string, Effect<O>>;
}

export type ZitadelReads = Record<string, (ref: Ref) => Promise<Plan>>;
export type ZitadelEffects = Record<string, (ref: Ref, request: Request) => Promise<Facts>>;

const CRD_POLL_MS = 15_000;

export function crdOutdated({ kind }: Kind): Problem {
  const message = `The CRD of ${kind} lacks status fields that Authloom needs. Apply the output of "authloom crds --modules zitadel".`;
  return wait('CrdOutdated', message, CRD_POLL_MS);
}

/** Writes status at once, ahead of a call whose reply may be lost. It binds the resource to the instance. */
export async function record(
  { kube, instanceId }: Session,
  kind: Kind,
  object: Managed,
  changes: StatusPatch & Pick<NonNullable<Managed['status']>, 'sharedUses'>,
): Promise<void> {
  const fields = { ...changes, instanceId };
  let attempts = 0;
  const saved = await retryOnConflict(async () => {
    const current = attempts++ === 0 ? object : await load<Managed>(kube, kind, refOf(object));
    const status = mergePatch(current.status ?? {}, { ...current.status, ...fields });
    const metadata = { resourceVersion: current.metadata.resourceVersion };
    return status ? kube.patch<Managed>(kind, object.metadata, { metadata, status }, 'status') : current;
  });
  if (mergePatch(saved.status, { ...saved.status, ...fields })) throw crdOutdated(kind);
  Object.assign(object, saved);
}
