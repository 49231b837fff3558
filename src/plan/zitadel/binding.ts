import type { Kind } from '../../api/kind.ts';
import type { Findings, Plan } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { BIND_TO } from '../../api/zitadel/kinds.ts';
import type { Managed, Status, StatusPatch } from '../../api/zitadel/schema.ts';
import { leftBehind } from '../ownership.ts';
import { idsIn } from './ids.ts';
import { clusterStep, without } from './steps.ts';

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

const KEPT_IN_A_MOVE = [
  'conditions',
  'observedGeneration',
  'sharedUses',
  'secret',
  'firstNamespace',
  'credentials',
];

/** The resource without all that its status says of one instance, and the step that makes it so. */
export function planMove(kind: Kind, object: Managed): [Managed, Plan] {
  const fields = Object.entries(object.status ?? {});
  const kept = fields.filter(([field]) => KEPT_IN_A_MOVE.includes(field));
  const status = without(fields.map(([field]) => field).filter((field) => !KEPT_IN_A_MOVE.includes(field)));
  const move = clusterStep('update', `move${kind.kind}`, 'the instance of this resource', { status });
  return [
    { ...object, status: Object.fromEntries(kept) },
    { steps: [{ ...move, afterwards: leftInOtherInstance(object) }] },
  ];
}

export const leftInOtherInstance = ({ status }: Managed): Findings =>
  leftBehind(
    `What this resource had in ${status?.instanceId ? `instance ${status.instanceId}` : 'another instance'} stays there.`,
  );

export function otherInstance({ status }: Managed, reached: string): Problem {
  const cause = status?.instanceId
    ? `This resource is bound to Zitadel instance ${status.instanceId}, and the worker reaches instance ${reached}.`
    : `The worker reaches Zitadel instance ${reached}, which shows nothing of what this resource has made.`;
  const remedy = `Point the worker back or, to make everything anew there and overwrite its Secret, annotate this resource with ${BIND_TO}=${reached}.`;
  return wait('OtherInstance', `${cause} ${remedy}`);
}
