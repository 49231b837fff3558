import { isRemoving, needsUs } from '../../api/kind.ts';
import type { Action, Plan, StepOf, Verb } from '../../api/plan.ts';
import { pathOf } from '../../api/resource.ts';
import type { Contents } from '../../api/trust/backend.ts';
import {
  CONTROL_PLANE,
  idOf,
  ownerOf,
  prefixOf,
  type ControlPlane,
  type Owner,
} from '../../api/trust/kinds.ts';
import type { IssuerRegistration } from '../../api/trust/schema.ts';
import type { ControlPlaneSteps } from '../../api/trust/steps.ts';
import { event, mergeFindings } from '../plan.ts';
import { isActive, stateOf } from './entries.ts';
import { NOTHING_SHOWN } from './present.ts';

export const [RECORD, ENTRY] = ['its IssuerRegistration', 'its entry in the registrar'];
export const action = (verb: Verb, target: string): Action => ({ verb, system: 'Kubernetes', target });
export const trustOf = ({ metadata }: ControlPlane): string =>
  `trust in the issuer, as ${prefixOf(ownerOf(metadata))}`;

/** Trust without an owner is never kept: to orphan it only skips the wait. Someone may have deleted the record. */
export function planRevocation(
  object: ControlPlane,
  { record, held }: { record?: IssuerRegistration; held?: Pick<Contents, 'ours' | 'foreign'> },
  { waits }: { waits: boolean },
): Plan {
  const id = idOf(ownerOf(object.metadata));
  const issuerURL = record?.spec.issuerURL ?? held?.ours.get(id);
  const step: StepOf<ControlPlaneSteps> = {
    ...action('delete', trustOf(object)),
    activity: 'revokeTrust',
    args: { waits },
    summary: "Revoke the trust in the ControlPlane's issuer",
    changes: [{ field: 'issuer', from: issuerURL }],
    job: [action('delete', ENTRY), action('delete', RECORD)],
    revokes: true,
  };
  const handMade = held?.foreign.find((entry) => entry.handMade?.id === id);
  const leftBehind = `The entry for ${handMade?.issuerURL} was made by hand, so it stays and its tokens work. The platform can remove it.`;
  const background = 'Trust is never left behind: it is revoked in the background.';
  return {
    steps: issuerURL ? [step] : [],
    afterwards: mergeFindings(
      NOTHING_SHOWN,
      handMade && event('Warning', 'LeftBehind', leftBehind),
      waits ? undefined : event('Normal', 'Withdrawing', background),
    ),
  };
}

/** The record of an earlier ControlPlane of this name, whose finalizer was removed by force. */
export const isNamesake = ({ spec }: IssuerRegistration, owner: Owner): boolean =>
  pathOf(spec.owner) === pathOf(owner) && spec.owner.uid !== owner.uid;

/** The records that nothing would check or revoke: their ControlPlane is gone, or was let go. */
export function orphansOf(records: IssuerRegistration[], planes: ControlPlane[]): IssuerRegistration[] {
  const served = new Set(planes.filter((one) => needsUs(CONTROL_PLANE, one)).map((one) => one.metadata.uid));
  return records.filter(({ spec }) => !served.has(spec.owner.uid));
}

export const isUnderWay = (record: IssuerRegistration): boolean =>
  !record.spec.withdrawn && !isActive(stateOf(record));

export const asksForTrust = (plane: ControlPlane | undefined, uid: string): plane is ControlPlane =>
  plane?.metadata.uid === uid && !isRemoving(CONTROL_PLANE, plane);
