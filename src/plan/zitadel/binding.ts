import { wait, type Problem } from '../../api/problem.ts';
import { BIND_TO } from '../../api/zitadel/kinds.ts';
import type { Managed, Status, StatusPatch } from '../../api/zitadel/schema.ts';
import type { Reference } from '../../api/zitadel/status.ts';
import { idsIn } from './ownership.ts';
import { ZITADEL_POLL_MS } from './step.ts';

/** Whether the user has asked for this very instance, project or organization in place of the bound one. */
export const bindsTo = ({ metadata }: Managed, id?: string): boolean =>
  !!id && (metadata.annotations?.[BIND_TO]?.split(/[\s,]+/).includes(id) ?? false);

const hasRecord = (status: Status): boolean =>
  Boolean(status.origin || status.clientId || status.keyId || status.tokenId) ||
  Object.keys(idsIn(status)).length > 0;

/** Whether the status is still as an earlier controller left it, with no word on how the resource came by its object. */
export const isInherited = ({ status = {} }: Managed): boolean =>
  !status.origin && (hasRecord(status) || Boolean(status.ready || status.servedGeneration));

/** Whether the status shows that the resource has, or may have, something in a Zitadel. */
export function wasServed(object: Managed): boolean {
  const { origin, instanceId, pending, issuing } = object.status ?? {};
  return Boolean(origin || (instanceId && (pending || issuing))) || isInherited(object);
}

/** For a member or a default policy, earlier controllers left only `ready`, which a pass that fails turns off. */
export function keepingReady({ metadata, status = {} }: Managed): StatusPatch {
  // The CRD gives -1 where a controller has written none.
  const { ready, servedGeneration, observedGeneration: observed = -1 } = status;
  return ready && !hasRecord(status)
    ? { servedGeneration: servedGeneration ?? (observed > 0 ? observed : metadata.generation) }
    : {};
}

/** Whether an earlier controller served the spec as it is now. A deletion raises the generation by one. */
export const servedAsItIs = ({ metadata, status = {} }: Managed): boolean =>
  status.servedGeneration === undefined
    ? Boolean(status.ready)
    : status.servedGeneration === (metadata.generation ?? 0) - (metadata.deletionTimestamp ? 1 : 0);

const KEPT_IN_A_MOVE = ['conditions', 'observedGeneration', 'sharedUses', 'secret', 'firstNamespace'];

/** The status without all that it says of one instance, and the patch that makes it so. */
export function unbound({ status = {} }: Managed): { status: Status; patch: StatusPatch } {
  const fields = Object.entries(status);
  const lost = fields.filter(([field]) => !KEPT_IN_A_MOVE.includes(field));
  return {
    status: Object.fromEntries(fields.filter(([field]) => KEPT_IN_A_MOVE.includes(field))),
    patch: Object.fromEntries(lost.map(([field]) => [field, null])),
  };
}

export function otherInstance({ status }: Managed, reached: string): Problem {
  const cause = status?.instanceId
    ? `This resource is bound to Zitadel instance ${status.instanceId}, and the worker reaches instance ${reached}.`
    : `The worker reaches Zitadel instance ${reached}, which shows nothing of what this resource has made.`;
  const remedy = `Point the worker back or, to make everything anew there and overwrite its Secret, annotate this resource with ${BIND_TO}=${reached}.`;
  return wait('OtherInstance', `${cause} ${remedy}`);
}

/**
 * The ID that a reference keeps although its name now leads elsewhere, or nowhere. It follows only the
 * resource that it was resolved through, which makes its object again if that is deleted by hand.
 */
export function pinnedId(
  object: Managed,
  bound: Reference | undefined,
  named: { id?: string; uid?: string },
): string | undefined {
  const follows = named.id === bound?.id || (!!named.uid && named.uid === bound?.uid);
  return follows || bindsTo(object, named.id) ? undefined : bound?.id;
}

export function referenceGone(
  noun: 'Project' | 'Organization',
  bound: Reference,
  namesake?: string,
): Problem {
  const remedy = namesake
    ? `To use ${namesake}, which has that name now, annotate this resource with ${BIND_TO}=${namesake}.`
    : 'Correct the reference, or delete this resource.';
  const message = `${noun} ${bound.name} (${bound.id}), to which this resource is bound, is gone. ${remedy}`;
  return wait(`${noun}Missing`, message, ZITADEL_POLL_MS);
}
