import type { Action, Plan, StepOf, Verb } from '../../api/plan.ts';
import type { Contents, Reloads } from '../../api/trust/backend.ts';
import { annotationSlip, idOf, ownerOf, prefixOf, type ControlPlane } from '../../api/trust/kinds.ts';
import type { IssuerRegistration } from '../../api/trust/schema.ts';
import type { ControlPlaneSteps } from '../../api/trust/steps.ts';
import { event, mergeFindings } from '../plan.ts';
import { NOTHING_SHOWN, mistyped } from './present.ts';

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
  const slip = annotationSlip(object);
  return {
    steps: issuerURL ? [step] : [],
    afterwards: mergeFindings(
      NOTHING_SHOWN,
      slip ? mistyped(slip) : undefined,
      handMade && event('Warning', 'LeftBehind', leftBehind),
      waits ? undefined : event('Normal', 'Withdrawing', background),
    ),
  };
}

/** The file after the removal, and what the API server ran at that moment. */
export type Look = { hash?: string; mirrored?: boolean; running?: Reloads };

/** Whether the server runs a file without the entry. `seemingly`: it may be about to load one with it. */
export function judgeUnloading(looks: Look[], record?: IssuerRegistration): 'no' | 'seemingly' | 'yes' {
  const runsWithout = ({ running }: Look): boolean => looks.some(({ hash }) => hash === running?.hash);
  const last = looks.at(-1) ?? {};
  if (last.running && !runsWithout(last)) return 'no';
  // The removal may have restored the text that the server runs, while it is still loading the grant.
  // With the mirror, that grant has no keys left.
  const wasLoading = !last.mirrored && (record?.status?.state ?? 'Written') === 'Written';
  return wasLoading && looks.every((look) => look.running && runsWithout(look)) ? 'seemingly' : 'yes';
}
