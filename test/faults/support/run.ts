import { expect } from '@jest/globals';
import type { Sandbox } from '../../../sandbox/index.ts';
import { NAMESPACE, SECRET } from '../../../src/api/builtin.ts';
import { fingerprintOf } from '../../../src/api/fingerprint.ts';
import { needsUs, type Kind } from '../../../src/api/kind.ts';
import type { Resource } from '../../../src/api/resource.ts';
import { recordOf } from '../../../src/api/record.ts';
import { LOOK_AGAIN } from '../../../src/api/run.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import type { TestWorker } from '../../support/worker.ts';
import type { Saboteur } from './saboteur.ts';
import { shapeOf } from './shape.ts';

export const FAULTS = {
  fail: 'fails for good before it starts',
  lose: 'is done, loses its reply and is tried again',
  unheard: 'is done, and the workflow hears that it failed for good',
  cut: 'loses the API server at its first write there',
  killBefore: 'has its worker killed before it starts',
  killAfter: 'is done, and has its worker killed before it replies',
};
export type Fault = keyof typeof FAULTS;

/** One attempt at an activity, as preload.js reports it. */
export interface Step {
  token: string;
  workflowId: string;
  runId: string;
  workflow: string;
  activity: string;
  local: boolean;
  /** To Kubernetes. */
  wrote?: boolean;
  fault?: string;
}

export interface Scenario {
  name: string;
  kinds: Kind[];
  /** Matches the IDs of workflows that serve this scenario and are not named after its objects. */
  shared?: RegExp;
  /** Effects that a run needs or not, depending on who wins a race. */
  racing?: string[];
  /** How many of its chapters are played. By default, all. */
  chapters?: number;
  play(run: Run): Promise<void>;
}

const QUIET_MS = 700;
// Zitadel's lists trail its writes.
const LISTS_TRAIL_MS = 30_000;
const BACKOFFS_BEFORE_NUDGE = 2;

const effectOf = ({ workflow, activity }: Step) => `${workflow}/${activity}`;
const parentOf = ({ workflowId, workflow }: Step) => workflowId.replace(new RegExp(`/${workflow}$`), '');
// Whether a pass has to wait depends on timing.
const isPassing = ({ activity }: Step) => /^writeStatus\((Waiting|Retrying)/.test(activity);
const backsOff = ({ activity }: Step) => /^writeStatus\(Retrying|^explainIssuerDelay/.test(activity);

/** One playing of a scenario. The clean one notes effects and states; the others break the one and expect the other. */
export class Run {
  /** In the name or the namespace of everything that the run makes. */
  readonly tag = unique('run');
  /** Normal activities, and local ones that wrote, by `workflow/activity`. */
  readonly effects = new Map<string, { local: boolean; wrote: boolean }>();
  readonly hit = new Set<string>();
  readonly cluster: Cluster;
  readonly site: Sandbox;
  readonly worker: TestWorker;
  injected = 0;
  undosChecked = 0;
  hasUndoChecks = false;
  /** Narrows the effects that are broken. */
  only?: string[];
  private chapterName = '';
  private sparing = false;
  private lastHeard = Date.now();
  private readonly states = new Map<string, unknown>();
  private readonly spent = new Set<string>();
  private readonly breaks = new Set<string>();
  private readonly backoffs = new Map<string, number>();
  /** The runs of jobs in which a step has failed for good. What follows there is an undo. */
  private readonly failedJobs = new Set<string>();
  private readonly undoChecks = new Map<string, (failed: string) => Promise<unknown>>();
  private readonly undoing = new Map<string, () => Promise<unknown>>();
  private readonly errors: unknown[] = [];

  constructor(
    readonly scenario: Scenario,
    private readonly saboteur: Saboteur,
    readonly fault?: Fault,
    private readonly clean?: Run,
  ) {
    ({ site: this.site, worker: this.worker } = saboteur);
    this.cluster = new Cluster(this.site.kube);
  }

  async play() {
    this.saboteur.runs.add(this);
    try {
      await this.cluster.apply(NAMESPACE, { name: this.tag });
      await this.scenario.play(this);
    } finally {
      this.saboteur.runs.delete(this);
      await this.discard();
    }
    if (this.errors.length > 0) throw this.errors[0];
    return this;
  }

  /** Needs no worker, so that a failed run leaves nothing for the next. */
  private async discard() {
    const { kube } = this.site;
    for (const { type, metadata } of await this.objects([NAMESPACE])) await kube.delete(type, metadata);
    for (const { type, metadata } of await this.objects([...this.scenario.kinds, SECRET])) {
      await kube.delete(type, metadata);
      await kube.patch(type, metadata, { metadata: { finalizers: null } }).catch(() => undefined);
    }
  }

  /** The clean run's effects that this fault applies to. A kill before a local one leaves no trace of it. */
  get targets() {
    return [...(this.clean?.effects ?? [])]
      .filter(([, { local, wrote }]) =>
        this.fault === 'cut' ? wrote : !local || this.fault !== 'killBefore',
      )
      .map(([effect]) => effect)
      .filter((effect) => this.only?.includes(effect) ?? true);
  }

  /** The normal activities among them that no race can spare, in a fixed order. */
  get certain() {
    return this.targets
      .filter((effect) => !this.clean!.effects.get(effect)!.local)
      .filter((effect) => !this.scenario.racing?.includes(effect.split('/')[1]!))
      .sort();
  }

  get missed() {
    return this.certain.filter((effect) => !this.hit.has(effect));
  }

  // What scenarios call.

  at(name: string, { namespaced = true }: { namespaced?: boolean } = {}) {
    return namespaced ? { name, namespace: this.tag } : { name: `${this.tag}-${name}` };
  }

  apply(kind: Resource, name: string, spec: object) {
    return this.cluster.apply(kind, this.at(name, kind), { spec });
  }

  edit(kind: Resource, name: string, spec: object) {
    return this.site.kube.patch(kind, this.at(name, kind), { spec });
  }

  delete(kind: Resource, name: string) {
    return this.site.kube.delete(kind, this.at(name, kind));
  }

  ready(kind: Kind, name: string) {
    return this.cluster.ready(kind, this.at(name, kind));
  }

  async secret(name: string): Promise<any> {
    return this.cluster.secret(this.at(name));
  }

  async objects(types: Resource[] = this.scenario.kinds) {
    const lists = types.map(async (type) =>
      (await this.site.kube.list<any>(type))
        .filter(({ metadata }) => `${metadata.namespace}/${metadata.name}`.includes(this.tag))
        .map((object) => ({ ...object, type })),
    );
    return (await Promise.all(lists)).flat();
  }

  /** Every object is Ready or gone, and its workflows have ended. */
  async settle() {
    this.lastHeard = Date.now();
    const query = `WorkflowId STARTS_WITH '${this.worker.cluster}/' AND ExecutionStatus = 'Running'`;
    await eventually(async () => {
      expect(Date.now() - this.lastHeard).toBeGreaterThan(QUIET_MS);
      const unready = (await this.objects()).filter((object) => {
        if (object.type.foreign && !needsUs(object.type, object)) return false;
        const record = recordOf(object);
        return record?.state !== 'Ready' || record.self !== fingerprintOf(object.type, object);
      });
      expect(
        unready.map(({ type, metadata, status }) => [type.kind, metadata.name, status?.conditions]),
      ).toEqual([]);
      const open = [];
      for await (const { workflowId } of this.worker.temporal.workflow.list({ query })) open.push(workflowId);
      expect(open.filter((id) => this.owns(id))).toEqual([]);
      expect(Date.now() - this.lastHeard).toBeGreaterThan(QUIET_MS);
    });
  }

  /**
   * Makes a change and lets it settle. `prove` then uses the result as a client would, and gives what the
   * outside system holds. That, the objects and their Secrets must be as in the clean run.
   */
  async chapter(name: string, change: () => Promise<unknown>, prove: () => Promise<unknown>) {
    if (this.states.size === this.scenario.chapters) return;
    this.chapterName = name;
    await change();
    const look = async () => {
      const objects = await this.objects([...this.scenario.kinds, SECRET]);
      const state = { outside: await prove(), cluster: shapeOf(objects) };
      return JSON.parse(JSON.stringify(state).replaceAll(this.tag, 'TAG'));
    };
    const compare = async () => {
      const state = await look();
      expect({ [name]: state }).toEqual({ [name]: this.clean ? this.clean.states.get(name) : await look() });
      this.states.set(name, state);
    };
    // A lull may come before the change is noticed, or while the worker is dead. So a verdict counts only if
    // nothing has stirred since.
    for (let stirred = true; stirred;) {
      await this.settle();
      await this.saboteur.restarted;
      const [heard, kills] = [this.lastHeard, this.saboteur.kills];
      const hasStirred = () => this.lastHeard !== heard || this.saboteur.kills !== kills;
      await eventually(async () => hasStirred() || compare(), LISTS_TRAIL_MS).catch((error) => {
        if (!hasStirred()) throw error;
      });
      stirred = hasStirred();
    }
    this.undoChecks.clear();
  }

  /** For steps that are another scenario's subject: they are neither noted nor broken. */
  async spare<T>(work: () => Promise<T>) {
    this.sparing = true;
    return work().finally(() => (this.sparing = false));
  }

  /** Fails the next attempt at this activity for good, in the clean run too, so that its undo is among the effects. */
  breakOnce(activity: string) {
    this.breaks.add(activity);
  }

  /** For a chapter that takes the same steps twice: the second time is broken too. */
  strikeAgain() {
    this.spent.clear();
  }

  /** For this chapter: once a step of this job has failed for good, the next pass waits for the check. */
  checkUndo(job: string, check: (failed: string) => Promise<unknown>) {
    this.undoChecks.set(job, check);
    this.hasUndoChecks = true;
  }

  // What the saboteur calls.

  owns(workflowId: string) {
    return workflowId.includes(this.tag) || this.scenario.shared?.test(workflowId) === true;
  }

  async before(step: Step): Promise<Fault | undefined> {
    this.lastHeard = Date.now();
    const check = step.activity === 'beginPass' && this.undoing.get(step.workflowId);
    if (check) {
      this.undoing.delete(step.workflowId);
      await eventually(check, 20_000).catch((error) => this.errors.push(error));
      this.undosChecked++;
    }
    if (this.breaks.delete(step.activity)) return this.failForGood(step, 'fail');
    if (!this.isDue(step)) return undefined;
    if (this.fault === 'cut') return 'cut';
    return this.fault === 'fail' || this.fault === 'killBefore' ? this.inject(step) : undefined;
  }

  after(step: Step, { succeeded }: { succeeded: boolean }): Fault | undefined {
    this.lastHeard = Date.now();
    if (step.fault === 'cut' && step.wrote) this.inject(step);
    if (succeeded && backsOff(step)) this.shortenBackoff(step);
    if (!succeeded || this.sparing) return undefined;
    if ((!step.local || step.wrote) && !isPassing(step)) {
      const wrote = Boolean(step.wrote || this.effects.get(effectOf(step))?.wrote);
      this.effects.set(effectOf(step), { local: step.local, wrote });
    }
    const comesAfter = this.fault === 'lose' || this.fault === 'unheard' || this.fault === 'killAfter';
    return comesAfter && this.isDue(step) ? this.inject(step) : undefined;
  }

  /**
   * Each effect is broken once for each object and chapter, and once more as an undo. A kill in a local one
   * costs a workflow task's timeout, so it comes only once.
   */
  private keyOf(step: Step) {
    if (step.local && this.fault === 'killAfter') return effectOf(step);
    return [this.chapterName, step.workflowId, step.activity, this.failedJobs.has(step.runId)].join();
  }

  private isDue(step: Step) {
    if (this.sparing || this.spent.has(this.keyOf(step)) || this.undoing.has(parentOf(step))) return false;
    if (step.local && this.fault === 'killAfter' && !step.wrote) return false;
    return this.targets.includes(effectOf(step));
  }

  private inject(step: Step) {
    this.spent.add(this.keyOf(step));
    this.hit.add(effectOf(step));
    this.injected++;
    if (this.fault !== 'fail' && this.fault !== 'unheard') return this.fault;

    const check = this.undoChecks.get(step.workflow);
    if (check) this.undoing.set(parentOf(step), () => check(step.activity));
    return this.failForGood(step, this.fault);
  }

  private failForGood(step: Step, fault: Fault) {
    if (parentOf(step) !== step.workflowId) this.failedJobs.add(step.runId);
    return fault;
  }

  /** The backoff grows with each failure in a row. Only a run that has decided to try again is signalled. */
  private shortenBackoff({ workflowId, runId }: Step) {
    this.backoffs.set(runId, (this.backoffs.get(runId) ?? 0) + 1);
    if (this.backoffs.get(runId)! <= BACKOFFS_BEFORE_NUDGE) return;
    this.worker.temporal.workflow
      .getHandle(workflowId, runId)
      .signal(LOOK_AGAIN)
      .catch(() => undefined);
  }
}
