import type { Kind } from '../../src/api/kind.ts';
import type { Change, Plan, StepResult } from '../../src/api/plan.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import type { StepArgs, StepName } from '../../src/api/zitadel/steps.ts';
import type { CredentialTraits } from '../../src/plan/rotation.ts';
import type { Credential, Issued } from '../core/rotation/credential.ts';
import type { Session } from './session.ts';

export type Request = StepArgs & { ids: Ids; changes?: Change[] };
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- Most steps have nothing to report.
export type Effect<O> = (session: Session, object: O, request: Request) => Promise<StepResult | void>;
export type Steps<O> = Record<StepName, Effect<O>>;

/** The core's `Credential`, once the right Zitadel has been reached. */
export interface Rotatable<O extends Managed = Managed> {
  traits: Omit<CredentialTraits, 'system'>;
  inUse(session: Session, object: O): ReturnType<Credential['inUse']>;
  note?(object: O, days?: number): string;
  noted?(session: Session, holder: Ids, note: string): Promise<string[]>;
  issue(session: Session, object: O, holder: Ids, note: string): ReturnType<Credential['issue']>;
  works(session: Session, holder: Ids, credential: Omit<Issued, 'holder'>): Promise<boolean>;
  store(session: Session, object: O, credential: Issued): Promise<void>;
  revoke?(session: Session, object: O, holder: Ids, id: string): Promise<void>;
}

/** All that one kind adds to the module. */
export interface Handler<O extends Managed = Managed> {
  kind: Kind;
  /** What it takes to bring Zitadel to the spec, beside the revocations. */
  observe(session: Session, object: O): Promise<Plan>;
  /** Takes away the access that the resource gave and that is not wanted any more. It needs no valid spec. */
  revocations?(session: Session, object: O): Promise<Plan>;
  /** For a kind that has more than its place in a project: gives up that place alone. */
  leaveProject?(session: Session, object: O): Promise<Plan>;
  /** Whether this Zitadel has what the status points to. */
  recognises(session: Session, object: O): Promise<boolean>;
  /** False if deleting the resource needs no Zitadel. */
  holdsAnything(object: O): boolean;
  remains(session: Session, object: O): Promise<Plan>;
  steps: Steps<O>;
  credential?: Rotatable<O>;
}
