import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { ACCOUNT, ACCOUNT_ID, MIGRATION } from '../../src/api/nats/kinds.ts';
import { subqueueOf, taskQueueOf } from '../../src/api/run.ts';
import { fillStream, range, unread } from '../e2e/nats/support.ts';
import { sandbox } from '../support/sandbox.ts';
import { TestWorker } from '../support/worker.ts';
import { install } from './scenarios/authstack.ts';
import { managed } from './scenarios/managed.ts';
import { trust } from './scenarios/trust.ts';
import { Load } from './support/load.ts';
import { accountsOn, natsAt } from './support/nats.ts';
import { Run, type Scenario, type Step } from './support/run.ts';
import { Saboteur } from './support/saboteur.ts';
import { OwnSite } from './support/site.ts';

const MODULES = ['zitadel', 'nats'];
const [SETTLED, ARRIVING] = [3, 20];
// Only the sweep finds the runs that a wipe has lost. The other tests must do without it.
const SWEEPING = { AUTHLOOM_SWEEP_INTERVAL: '10s' };

const own = new OwnSite();
const started: { close(): Promise<unknown> }[] = [];

beforeAll(() => own.start());
afterEach(() => Promise.all(started.splice(0).map((process) => process.close())));
afterAll(() => own.close());

function start<T extends TestWorker | Saboteur>(process: T) {
  started.push(process);
  return process.start() as Promise<T>;
}

/** Holds the worker's nth attempt at such a step until `trouble` lets it go. Resolves when the trouble is over. */
function at(saboteur: Saboteur, step: RegExp, nth: number, trouble: (letGo: () => void) => Promise<unknown>) {
  return new Promise((resolve, reject) => {
    saboteur.onStep = async ({ activity }) => {
      if (!step.test(activity) || --nth !== 0) return;
      await new Promise<void>((letGo) => trouble(letGo).then(resolve, reject).finally(letGo));
    };
  });
}

/** What had converged before the trouble keeps its IDs and Secrets, and what was under way converges. */
async function underLoad(trouble: (load: Load) => Promise<unknown>) {
  const load = await new Load(own.site).start();
  await load.grow(SETTLED);
  await load.prove();
  const before = await load.identity();
  await Promise.all([trouble(load), load.grow(ARRIVING)]);
  await load.prove();
  expect(await load.identity()).toMatchObject(before);
  await load.grow(1);
  await load.prove();
}

test.each(['temporal', 'apiserver', 'etcd', 'zitadel'])(
  '%s is killed and restarted under load',
  async (name) => {
    const saboteur = await start(new Saboteur(own.site, MODULES));
    await underLoad(() => at(saboteur, /createOIDCApp/, 5, (letGo) => own.crash(name, letGo)));
  },
);

test('NATS is killed and restarted under load, with a push under way', async () => {
  const saboteur = await start(new Saboteur(own.site, MODULES));
  await underLoad(async (load) => {
    const crashed = at(saboteur, /pushNatsAccount/, 1, (letGo) => own.crash('nats-alpha', letGo));
    await own.site.kube.patch(ACCOUNT, load.at('shop'), { spec: { accountLimits: { conn: 77 } } });
    await crashed;
    const { labels } = (await load.cluster.ready(ACCOUNT, load.at('shop'))).metadata;
    expect((await natsAt(own.site, 'alpha').claims(labels[ACCOUNT_ID])).nats.limits.conn).toBe(77);
  });
});

test('of two workers and two adapters, one of each is killed under load', async () => {
  const doomed = new Saboteur(own.site, MODULES, { AUTHLOOM_ROLE: 'worker' });
  const replica = (AUTHLOOM_ROLE: string) =>
    start(new TestWorker(own.site, MODULES, { AUTHLOOM_ROLE, AUTHLOOM_CLUSTER_NAME: doomed.worker.cluster }));
  const [adapter] = await Promise.all([replica('watch'), replica('watch'), replica('worker'), start(doomed)]);
  await underLoad(() =>
    at(doomed, /createOIDCApp|issueNatsCreds/, 2, () => Promise.all([doomed.worker.kill(), adapter.kill()])),
  );
});

test('a replica that lacks a module leaves none of its objects unserved', async () => {
  const old = await start(new TestWorker(own.site, ['zitadel']));
  await start(new TestWorker(own.site, MODULES, { AUTHLOOM_CLUSTER_NAME: old.cluster }));
  await underLoad(async () => undefined);
  const runs = await old.histories(`${old.cluster}/User.`);
  const queues = runs.flatMap(({ events }) =>
    events!.map((event) => event.activityTaskScheduledEventAttributes?.taskQueue?.name),
  );
  expect(queues).toContain(subqueueOf(taskQueueOf(old.cluster), 'nats'));
});

test("Temporal's database is wiped under load", async () => {
  const saboteur = await start(new Saboteur(own.site, MODULES, SWEEPING));
  await underLoad(async (load) => {
    let underWay = {};
    await at(saboteur, /createOIDCApp/, ARRIVING / 2, async () => {
      underWay = await load.secrets();
      await own.wipeTemporal();
    });
    await load.prove();
    expect(await load.secrets()).toMatchObject(underWay);
  });
});

/** Plays the scenario clean, and again with a wipe, or another loss of the run, at each of these steps in turn. */
async function withWipes(
  scenario: Scenario,
  saboteur: Saboteur,
  steps: string[],
  lose = (_step: Step): Promise<unknown> => own.wipeTemporal(),
) {
  const clean = await new Run(scenario, saboteur).play();
  const left = [...steps];
  saboteur.onStep = async (step) => {
    if (step.activity !== left[0]) return;
    left.shift();
    await lose(step);
  };
  await new Run(scenario, saboteur, undefined, clean).play();
  expect(left).toEqual([]);
}

test("Temporal's database is wiped in a grant and in a revocation of trust", async () => {
  const saboteur = await start(new Saboteur(own.site, ['trust'], { ...own.trustSettings, ...SWEEPING }));
  await withWipes({ ...trust, chapters: 2 }, saboteur, ['writeIssuers', 'confirmWithdrawal']);
});

test("Temporal's database is wiped in an AuthStack's install, before and after Helm", async () => {
  // Only the sandbox's own cluster has a node.
  const { TEMPORAL_ADDRESS } = own.site.env;
  const site = Object.create(sandbox, { env: { value: { ...sandbox.env, TEMPORAL_ADDRESS } } });
  const saboteur = await start(new Saboteur(site, ['authstack', 'provider'], SWEEPING));
  await withWipes(install, saboteur, ['installRelease', 'applyProviderConfig']);
});

const ROTATION = ['issueCredential', 'proveCredential', 'storeCredential', 'revokeCredential'];

test("Temporal's database is wiped at each step of a rotation", async () => {
  const saboteur = await start(new Saboteur(own.site, ['provider'], SWEEPING));
  await withWipes({ ...managed, chapters: 4 }, saboteur, ROTATION);
});

test('the run is terminated at each step of a rotation', async () => {
  const saboteur = await start(new Saboteur(own.site, ['provider'], SWEEPING));
  await withWipes({ ...managed, chapters: 4 }, saboteur, ROTATION, ({ workflowId }) =>
    saboteur.worker.temporal.workflow.getHandle(workflowId.replace(/\/rotateCredential$/, '')).terminate(),
  );
});

test.each(['pushNatsAccounts', 'copyNatsStreams', 'switchNatsAccounts'])(
  "Temporal's database is wiped in a migration, at %s",
  async (step) => {
    const saboteur = await start(new Saboteur(own.site, MODULES, SWEEPING));
    const [source, target] = [natsAt(own.site, 'alpha'), natsAt(own.site, 'beta')];
    const load = await new Load(own.site).start();
    await load.put('app');
    await load.prove();
    const [before, creds] = [await load.identity(), await load.creds('app')];
    await fillStream(source, creds, 10);

    const wiped = at(saboteur, new RegExp(step), 1, () => own.wipeTemporal());
    const spec = { accounts: ['shop'], to: target.ref, streams: 'Copy', removeSource: true };
    await load.cluster.apply(MIGRATION, load.at('move'), { spec });
    await wiped;
    await load.cluster.reaches(MIGRATION, load.at('move'), 'Ready', 'Succeeded');
    await load.prove('beta');
    expect(await unread(target, creds)).toEqual(range(4, 10));
    expect(await accountsOn(source, load.namespace)).toEqual([]);
    expect(await load.identity()).toEqual(before);
  },
);
