import type { ProblemFacts } from './problem.ts';
import type { Draft, Inputs, Outcome } from './run.ts';

export type Verb = 'create' | 'update' | 'delete' | 'adopt' | 'rotate';
export type System = 'Zitadel' | 'NATS' | 'Helm' | 'Kubernetes';

/** The values leave the planner only for a field that it lists in `shows`. */
export interface Change {
  field: string;
  from?: unknown;
  to?: unknown;
}

/** A step as people read it, in `authloom plan`, history and Events. */
export interface Action {
  verb: Verb;
  system: System;
  target: string;
  /** For history, where the verb and the target do not say it well. The changes follow it. */
  summary?: string;
  changes?: Change[];
}

/** What a plan or a step has to say about its object. */
export type Findings = Partial<Draft>;
export type Progress = Pick<Outcome, 'reason' | 'message'>;
/** `heldReason` takes the place of the reason while the step reports what holds it. */
export type StepProgress = Progress & { heldReason?: string };
export type Ids = Record<string, string | undefined>;

export interface Step<Name extends string = string, Args = unknown> extends Action {
  /** The activity, or the workflow of a job. */
  activity: Name;
  /** IDs and names. Two steps that write different things differ here or in `changes`. */
  args?: Args;
  /** It is a procedure of these steps, which runs as a child workflow. */
  job?: Action[];
  /** It takes access away: it goes first, and neither an edit nor another step's failure holds it up. */
  revokes?: boolean;
  /** It takes back a change that failed. */
  undo?: boolean;
  /** It puts back what someone else changed, whatever caused the pass. */
  drift?: boolean;
  /** A failed step holds up only the later steps of its own part. */
  part?: string;
  /** Written to the object before the step begins. */
  before?: Findings;
  /** Its failure leaves Ready alone, and makes this condition False. The sweep tries again. */
  failureCondition?: string;
  /** Written to the object if it fails so. */
  onFailure?: Findings;
  /** What the object says while a slow step runs. */
  progress?: StepProgress;
  /** True once the step has run. */
  afterwards?: Findings;
}

/** What the run carries out, `authloom plan` prints and the sweep asks about. */
export interface Plan {
  steps?: Step[];
  /** True now. */
  now?: Findings;
  /** True once every step has run. */
  afterwards?: Findings;
  /** The steps can run. These keep the object from being Ready all the same, and status shows the first. */
  problems?: ProblemFacts[];
  ready?: Progress;
  /** The steps reveal something, so the pass plans again after them. */
  again?: boolean;
  /** When the object needs a pass although nothing has changed. */
  nextCheckAt?: string;
  /** For the steps, which add those that they learn. */
  ids?: Ids;
  /** What a management policy keeps from being done. */
  heldBack?: Action[];
  /** The objects, by `objectKey`, that serving this one makes, so that `authloom plan` knows what will come. */
  makes?: string[];
}

export interface StepResult extends Pick<Plan, 'ids' | 'now' | 'afterwards'> {
  /** The versions of the inputs that the step wrote, so that its own write causes no further pass. */
  written?: Inputs;
}

/** A module's steps are declared as an interface: each activity or job by name, with its `args`. */
export type StepOf<Steps> = {
  [Name in keyof Steps & string]: Step<Name, Steps[Name]> &
    (undefined extends Steps[Name] ? unknown : { args: Steps[Name] });
}[keyof Steps & string];

/** What an activity learns of the plan beside its `args`. */
export interface StepContext {
  ids: Ids;
  changes?: Change[];
}

/** Which of a kind's plans is asked for. A job may ask for further ones. */
export type Purpose = 'apply' | 'remove' | 'orphan' | 'revoke';
