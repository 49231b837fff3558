import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { USER } from '../../src/api/nats/kinds.ts';
import { OIDC_APP } from '../../src/api/zitadel/kinds.ts';
import { decodeJwt, parseCreds } from '../../src/clients/nats/jwt.ts';
import { Runs } from '../../src/clients/temporal/runs.ts';
import { eventually } from '../support/eventually.ts';
import { TestWorker } from '../support/worker.ts';
import { report } from './support/campaign.ts';
import { Load } from './support/load.ts';
import { natsAt } from './support/nats.ts';
import { Saboteur } from './support/saboteur.ts';
import { SEED } from './support/seed.ts';
import { OwnSite } from './support/site.ts';
import { accessTo, zitadelAt } from './support/zitadel.ts';

const MODULES = ['zitadel', 'nats'];
const KINDS = [OIDC_APP, USER];
const SEQUENCES = 25;
const NAME = 'client';

const own = new OwnSite();
let saboteur: Saboteur;
/** A second adapter. While it is frozen, events pile up; thawed, it signals for things long past. */
let laggard: TestWorker;

beforeAll(async () => {
  await own.start();
  saboteur = new Saboteur(own.site, MODULES);
  const env = { AUTHLOOM_ROLE: 'watch', AUTHLOOM_CLUSTER_NAME: saboteur.worker.cluster };
  laggard = new TestWorker(own.site, MODULES, env);
  await Promise.all([saboteur.start(), laggard.start()]);
});
afterAll(() => Promise.all([saboteur.close(), laggard.close(), own.close()]));

const specs = fc.record({
  app: fc.record({
    redirectUris: fc.subarray(['https://a.example/cb', 'https://b.example/cb', 'https://c.example/cb'], {
      minLength: 1,
    }),
    accessTokenType: fc.constantFrom('bearer', 'jwt'),
    idTokenRoleAssertion: fc.boolean(),
  }),
  user: fc.record({
    displayName: fc.constantFrom('One', 'Zoë "two"'),
    permissions: fc.record({ pub: fc.record({ allow: fc.subarray(['a.>', 'b.*', 'c'], { minLength: 1 }) }) }),
  }),
});

const moves = fc.record({
  spec: specs,
  first: fc.constantFrom('nothing', 'nothing', 'recreate', 'thaw', 'signal twice'),
  // How many of the worker's steps may pass before the next move: it comes in the middle of a pass, or after it.
  steps: fc.nat(12),
});

async function play(sequence: (typeof moves extends fc.Arbitrary<infer Move> ? Move : never)[]) {
  const load = await new Load(own.site).start();
  const { cluster } = load;
  const runs = new Runs(saboteur.worker.temporal, saboteur.worker.cluster);
  const signal = () => Promise.all(KINDS.map((kind) => runs.wake(kind, load.at(NAME), { type: 'Edited' })));
  const ready = () => Promise.all(KINDS.map((kind) => cluster.ready(kind, load.at(NAME))));
  const retired: { secrets: any[]; creds: string[] } = { secrets: [], creds: [] };
  const effects: string[] = [];
  let stepsLeft = 0;
  let passed: () => void = () => undefined;
  saboteur.onStep = async ({ workflowId, activity, local }) => {
    if (!workflowId.includes(load.namespace)) return;
    if (!local) effects.push(activity);
    if (--stepsLeft <= 0) passed();
  };

  for (const { spec, first, steps } of sequence) {
    process.kill(laggard.pid, first === 'thaw' ? 'SIGCONT' : 'SIGSTOP');
    if (first === 'signal twice') await Promise.all([signal(), signal()]);
    if (first === 'recreate') {
      retired.secrets.push(...[await cluster.secret(load.at(NAME))].filter(Boolean));
      retired.creds.push(
        ...(await load.creds(NAME).then(
          (creds) => [creds],
          () => [],
        )),
      );
      await Promise.all(KINDS.map((kind) => cluster.remove(kind, load.at(NAME))));
    }
    await load.put(NAME, spec);
    stepsLeft = steps;
    const stepped = new Promise<void>((resolve) => (passed = resolve));
    if (steps > 0) await Promise.race([stepped, ready().catch(() => undefined)]);
  }
  await ready();
  process.kill(laggard.pid, 'SIGCONT');
  await saboteur.worker.idle(load.namespace);
  await load.prove();

  const { app, user } = sequence.at(-1)!.spec;
  await eventually(async () => {
    expect((await load.apps())[0]!.oidcConfig).toMatchObject({
      ...app,
      accessTokenType: Number(app.accessTokenType === 'jwt'),
    });
    for (const secret of retired.secrets)
      expect(await zitadelAt(accessTo(own.site)).clientSecretWorks(secret)).toBe(false);
  }, 15_000);
  const claims: any = decodeJwt(parseCreds(await load.creds(NAME))!.jwt);
  expect([claims.name, claims.nats.pub.allow]).toEqual([user.displayName, user.permissions.pub.allow]);
  for (const creds of retired.creds) expect(await natsAt(own.site, 'alpha').admits(creds)).toBe(false);

  effects.length = 0;
  await Promise.all(KINDS.map((kind) => cluster.reconcile(kind, load.at(NAME))));
  expect(effects).toEqual([]);
}

test(`any sequence of edits, deletions and late or double events ends in the last spec (seed ${SEED})`, async () => {
  const played: { first: string }[] = [];
  const sequences = fc.array(moves, { minLength: 3, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(sequences, (sequence) => {
      played.push(...sequence);
      return play(sequence);
    }),
    // Timing is part of a case, so a smaller one would prove little.
    { seed: SEED, numRuns: SEQUENCES, endOnFailure: true },
  );
  const recreations = played.filter(({ first }) => first === 'recreate').length;
  report(`${SEQUENCES} sequences, ${played.length} edits, ${recreations} after a deletion`);
});
