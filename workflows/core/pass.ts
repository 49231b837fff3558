import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { SubjectActivities } from '../../activities/core/subject.ts';
import { describeCause, type Cause } from '../../src/api/cause.ts';
import type { Kind, Ref } from '../../src/api/kind.ts';
import type { Findings, Step } from '../../src/api/plan.ts';
import type { Handling, Problem } from '../../src/api/problem.ts';
import { describe, typeOf, type Name } from '../../src/api/resource.ts';
import {
  SEARCH_ATTRIBUTES,
  superseded,
  type Draft,
  type Outcome,
  type State,
  type Subject,
} from '../../src/api/run.ts';
import { READY, mergeFindings } from '../../src/plan/plan.ts';
import { currentInputs, reads, resetInputs } from './steps.ts';

const { beginPass, writeStatus } = reads<SubjectActivities>();

const STATE_OF: Record<Handling, State> = { retry: 'Retrying', wait: 'Waiting', stall: 'Stalled' };
export const outcomeOf = ({ handling, reason, message, awaits }: Problem): Outcome => ({
  state: STATE_OF[handling],
  reason,
  message,
  awaits,
});

const STATE_KEY = defineSearchAttributeKey(SEARCH_ATTRIBUTES.state, 'KEYWORD');

export function showState(state: State, message: string): void {
  setCurrentDetails(`**${state}**: ${message}`);
  const shown = workflowInfo().typedSearchAttributes.get(STATE_KEY);
  if (shown !== undefined && shown !== state) upsertSearchAttributes([{ key: STATE_KEY, value: state }]);
}

/** One look at one object. What is set on it is written when the pass ends, however it ends. */
export class Pass {
  /** What Ready says if the pass succeeds. */
  ready = { ...READY };
  /** The planned steps that have run. */
  readonly done: Step[] = [];

  constructor(
    readonly kind: Kind,
    public subject: Subject,
    public draft: Draft = mergeFindings(),
  ) {}

  /** Undefined when the object is gone, or holds nothing of ours. */
  static async begin(kind: Kind, name: Name, cause?: Cause): Promise<Pass | undefined> {
    resetInputs();
    const summary = `${cause ? `${describeCause(cause)}: read` : 'Read'} ${describe(kind, name)}`;
    const subject = await beginPass(summary, typeOf(kind), name);
    return subject ? new Pass(kind, subject) : undefined;
  }

  get ref(): Ref {
    return this.subject.ref;
  }

  note(...findings: (Findings | undefined)[]): void {
    this.draft = mergeFindings(this.draft, ...findings);
  }

  /** Writes what has been set so far: before a slow step, or to record intent before an effect. */
  async progress(reason: string, message: string): Promise<void> {
    await this.publish({ state: 'Reconciling', reason, message });
  }

  /** Between the steps of a long procedure: starts over if the object was edited, paused or deleted. */
  async stopIfChanged(): Promise<void> {
    const { kind } = this;
    const { name, namespace } = this.ref;
    const now = await beginPass(`Check ${describe(kind, this.ref)} for changes`, typeOf(kind), {
      name,
      namespace,
    });
    if (now?.fingerprint !== this.subject.fingerprint) throw superseded();
  }

  async publish(outcome: Outcome): Promise<void> {
    const { state, message } = outcome;
    showState(state, message);
    await this.write(state === 'Paused' ? message : `${state}: ${message}`, outcome);
  }

  /** Writes what has been set so far, and leaves the object's state as it is. */
  save(summary: string): Promise<void> {
    return this.write(summary);
  }

  private async write(summary: string, outcome?: Outcome): Promise<void> {
    const { subject } = this;
    const report = { subject, outcome, inputs: currentInputs(), draft: this.draft };
    this.subject = { ...subject, fingerprint: await writeStatus(summary, typeOf(this.kind), report) };
    // Written again later, a mark or the record of rotations would undo what a step has made of it since.
    const { credentials: _written, ...status } = this.draft.status;
    this.draft = { ...this.draft, status, labels: {}, annotations: {}, events: [] };
  }
}
