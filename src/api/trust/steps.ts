import { retry, type Problem, type ProblemFacts } from '../problem.ts';
import type { Registration } from './schema.ts';

export interface Grant {
  /** A digest of what the proof of ownership rests on. */
  basis: string;
  /** The ControlPlane is reached through an AccessRequest. */
  viaPlatform: boolean;
  confirmMs: number;
  /** What is trusted already. */
  established?: { issuerURL: string; keys: string };
  /** Why that issuer failed the plan's look at it. */
  failure?: ProblemFacts;
}

export interface ControlPlaneSteps {
  grantTrust: Grant;
  revokeTrust: { waits: boolean };
  followIssuerKeys: Registration;
  patchControlPlaneCrd: undefined;
}

/** Without `additions`, as during a reload, only a removal causes a write. */
export type PublisherSteps = Record<`${'probe' | 'write' | 'isolate'}Issuers`, { additions: boolean }>;

export const SHOWN = ['issuer', 'keys'];

/** The worker has no room for one more call to a tenant's server, which says nothing about that server. */
export const WORKER_BUSY = 'WorkerBusy';

export const invalidIssuer = (message: string): Problem => retry('IssuerInvalid', message);
export const unreachableControlPlane = (cause: string): Problem => retry('ControlPlaneUnreachable', cause);
