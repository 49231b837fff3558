// What no ControlPlane stands for any more.
import { isRemoving, needsUs } from '../../api/kind.ts';
import { pathOf, type KubeObject } from '../../api/resource.ts';
import { ACCESS_MINUTES, CONTROL_PLANE, OWNER_UID, type Owner } from '../../api/trust/kinds.ts';
import type { IssuerRegistration } from '../../api/trust/schema.ts';
import { isActive, stateOf } from './entries.ts';

/** The record of an earlier ControlPlane of this name, whose finalizer was removed by force. */
export const isNamesake = ({ spec }: IssuerRegistration, owner: Owner): boolean =>
  pathOf(spec.owner) === pathOf(owner) && spec.owner.uid !== owner.uid;

/** The records that nothing would check or revoke: their ControlPlane is gone, or was let go. */
export function orphansOf(records: IssuerRegistration[], planes: KubeObject[]): IssuerRegistration[] {
  const served = new Set(planes.filter((one) => needsUs(CONTROL_PLANE, one)).map((one) => one.metadata.uid));
  return records.filter(({ spec }) => !served.has(spec.owner.uid));
}

export const isUnderWay = (record: IssuerRegistration): boolean =>
  !record.spec.withdrawn && !isActive(stateOf(record));

export const asksForTrust = (plane: KubeObject | undefined, uid: string): plane is KubeObject =>
  plane?.metadata.uid === uid && !isRemoving(CONTROL_PLANE, plane);

/** Undefined for an AccessRequest that may be that of another onboarding cluster on the same platform. */
export const requesterOf = ({ metadata }: KubeObject, planes: KubeObject[]): KubeObject | undefined =>
  planes.find((plane) => plane.metadata.uid === metadata.labels?.[OWNER_UID]);

/** A platform may ignore an AccessRequest's `spec.ttl`. */
export const isExpired = ({ metadata }: KubeObject, now: number): boolean =>
  now - Date.parse(metadata.creationTimestamp) > ACCESS_MINUTES * 60_000;
