import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../sandbox/wait.ts';
import { SECRET } from '../../src/api/builtin.ts';
import { minus, temporalActions, type Counts } from './counts.ts';
import type { Wanted } from './objects.ts';
import { family } from './suites.ts';
import type { Cost, Trial } from './trial.ts';

const CREDENTIALS_TRIED = 10;
const WARM_UP_FAMILIES = 3;
const GROUP = 5;
// Between two samples, so that each meets an idle controller.
const PAUSE_MS = 100;

export interface Sizes {
  /** Of the large batch: projects or Accounts. The small batch has a tenth of them. */
  parents: number;
  samples: number;
}

export type Batch = Cost & { parents: number; children: number };

export interface Result {
  one: number;
  inOrder: number;
  reversed: number;
  small?: Batch;
  large: Batch;
  peakMemory: number;
  repair?: number;
  /** With the number of parents and of all objects at that moment. */
  converged?: { restart: Cost; sweep: Cost; parents: number; objects: number };
  /** A batch whose calls to the outside system were counted. */
  counted?: Batch;
  /** Of the large batch. */
  actions?: Counts;
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

async function medianOf(samples: number, measure: (at: number) => Promise<number>) {
  const seconds = [];
  for (let at = 0; at < samples; at++) {
    await sleep(PAUSE_MS);
    seconds.push(await measure(at));
  }
  return median(seconds);
}

async function timed(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Ready is no proof, so the server is shown the credential. */
async function prove({ suite, objects, setting }: Trial, { name }: Wanted) {
  const secret = await objects.secret(suite.secretOf(name));
  await until(`the credential of ${name} to work`, () => suite.accepts(setting.sandbox, secret), 30_000);
}

/** Everything is applied at once, parents first, as from a folder. */
async function batch(trial: Trial, label: string, count: number): Promise<Batch> {
  const families = Array.from({ length: count }, (_, at) => family(trial.suite, trial.objects, label + at));
  const parents = families.map(({ parent }) => parent);
  const children = families.flatMap(({ children }) => children);
  const cost = await trial.cost(() => trial.time(parents, children));
  const stride = Math.ceil(children.length / CREDENTIALS_TRIED);
  for (const child of children.filter((_, at) => at % stride === 0)) await prove(trial, child);
  return { ...cost, parents: parents.length, children: children.length };
}

function groups(trial: Trial, order: 'in-order' | 'reversed', samples: number) {
  return medianOf(Math.ceil(samples / 4), (at) => {
    const { parent, children } = family(trial.suite, trial.objects, order + at, GROUP);
    const objects = order === 'reversed' ? [...children, parent] : [parent, ...children];
    return trial.time(...objects.map((object) => [object]));
  });
}

/** From the deletion of an app's Secret until Zitadel accepts the one that replaces it. */
async function repairs(trial: Trial, apps: Wanted[]) {
  const { objects, setting } = trial;
  const watching = new AbortController();
  await objects.watch(SECRET, watching.signal);
  const repair = async (app: Wanted) => {
    const name = trial.suite.secretOf(app.name);
    const back = trial.contender.during(objects.shown([{ kind: SECRET, name }], () => true));
    await Promise.all([back, setting.sandbox.kube.delete(SECRET, { name, namespace: objects.namespace })]);
    await prove(trial, app);
  };
  return medianOf(apps.length, (at) => timed(() => repair(apps[at]!))).finally(() => watching.abort());
}

/** From here on the worker's calls pass the counting relay, which would have slowed the timed rows. */
async function converged(trial: Trial) {
  const { contender, outside, objects } = trial;
  await contender.stop();
  const restart = await trial.cost(() => timed(() => contender.start(outside.env)));
  const sweep = await trial.cost(() => timed(() => trial.sweep()));
  const parents = objects.count(trial.suite.kinds[0]);
  return { restart, sweep, parents, objects: parents + objects.count(trial.suite.kinds[1]) };
}

export async function measure(trial: Trial, { parents, samples }: Sizes): Promise<Result> {
  const { suite, objects, contender } = trial;
  const whole = contender.name === 'authloom';
  const singles = family(suite, objects, 'single', samples);
  await trial.time([singles.parent]);
  await batch(trial, 'warm', Math.min(WARM_UP_FAMILIES, parents));

  const one = await medianOf(samples, (at) => trial.time([singles.children[at]!]));
  const inOrder = await groups(trial, 'in-order', samples);
  const reversed = await groups(trial, 'reversed', samples);
  const repair = whole && suite.module !== 'nats' ? await repairs(trial, singles.children) : undefined;
  const small = whole ? await batch(trial, 'small', Math.ceil(parents / 10)) : undefined;
  const actionsBefore = whole ? await temporalActions(trial.setting.sandbox) : {};
  const large = await batch(trial, 'large', parents);
  const result = { one, inOrder, reversed, repair, small, large, peakMemory: trial.peakMemory };
  if (!whole) return result;
  const actions = minus(await temporalActions(trial.setting.sandbox), actionsBefore);
  await trial.sweep();
  const swept = trial.peakMemory;
  const idle = await converged(trial);
  const peakMemory = Math.max(swept, trial.peakMemory);
  return { ...result, peakMemory, actions, converged: idle, counted: await batch(trial, 'counted', 1) };
}

export interface Crowd {
  users: number;
  seconds: number;
  peakMemory: number;
}

/** The worker's memory once it has made many Users, and swept them. */
export async function crowd(trial: Trial, users: number): Promise<Crowd> {
  const each = Math.min(users, 100);
  const families = Array.from({ length: Math.ceil(users / each) }, (_, at) =>
    family(trial.suite, trial.objects, `crowd${at}`, Math.min(each, users - at * each)),
  );
  const children = families.flatMap(({ children }) => children);
  await trial.time(families.map(({ parent }) => parent));
  const seconds = await trial.time(children);
  await prove(trial, children.at(-1)!);
  await trial.rest();
  await trial.sweep();
  return { users, seconds, peakMemory: trial.peakMemory };
}
