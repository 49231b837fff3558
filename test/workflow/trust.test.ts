// The real publisher, over a back end and an API server that the test holds in memory.
import { expect, test } from '@jest/globals';
import { publisherEffects } from '../../activities/trust/publisher.ts';
import { retry } from '../../src/api/problem.ts';
import { isMap } from '../../src/plan/status.ts';
import { execute } from './stubbed.ts';

function merged(before: any, patch: unknown): unknown {
  if (!isMap(patch)) return patch;
  const fields = Object.entries(patch).map(([field, value]) => [
    field,
    merged(before?.[field], value) ?? undefined,
  ]);
  return { ...before, ...Object.fromEntries(fields) };
}

/** A file with an entry whose record is gone. The server loads a write at the second look after it. */
function onboarding(afterWrite: (world: { file: string }) => void = () => undefined) {
  const world = {
    publisher: { metadata: {}, status: { conditions: [{ type: 'Ready', reason: 'MirrorOff' }] } } as any,
    file: 'with',
    running: 'with',
    looks: 0,
  };
  async function read() {
    const copies = { served: true, emptyOthers: async () => undefined, put: async () => undefined };
    const { conditions: _conditions, ...progress } = world.publisher.status ?? {};
    return {
      ours: new Map(world.file === 'with' ? [['controlplane-1', 'https://a.example']] : []),
      foreign: [],
      file: { hash: world.file, progress, copies, isInStep: () => true },
      async replace() {
        world.file = 'without';
        afterWrite(world);
      },
    };
  }
  const services: any = {
    kube: {
      list: async () => [],
      get: async () => world.publisher,
      patch: async (_kind: unknown, _name: unknown, patch: object) =>
        (world.publisher = merged(world.publisher, patch)),
    },
    settings: { trustReservedIssuers: [] },
    server: { ownIssuers: async () => [] },
    mirror: { wanted: () => undefined },
    backend: () => ({ title: 'the file', lagMs: 0, capacity: 64, read }),
    async reloads() {
      if (world.file !== world.running && ++world.looks > 1) world.running = world.file;
      return { replica: 'r', hash: world.running, failures: 0 };
    },
  };
  const effects = publisherEffects(services);
  async function expectFollowed() {
    await execute('publishIssuers', [], { reads: {}, effects });
    expect([world.running, world.publisher.status.reload]).toEqual(['without', undefined]);
  }
  return { effects, expectFollowed };
}

test('a removal that was written, and heard as failed, is followed until the API server has it', () =>
  onboarding(() => {
    throw retry('Unheard', 'The reply was lost.');
  }).expectFollowed());

test('a write that does not stick is repeated only after a pause, and the owners hear why', async () => {
  const told: string[] = [];
  let writes = 0;
  const { effects, expectFollowed } = onboarding((world) => {
    // Without the pause it sticks at last, and the count is wrong.
    if (told.length === 0 && ++writes < 20) world.file = 'with';
  });
  effects.explainIssuerDelay = async (message) => void told.push(message);
  await expectFollowed();
  expect(told[0]).toContain('does not stay');
  // A slow machine may outlast the first pauses by itself.
  expect(writes).toBeLessThan(10);
});

test.each([2, 3])('a new run with no arguments goes on from one that ended after %i steps', async (count) => {
  const { effects, expectFollowed } = onboarding();
  const steps = [
    effects.reviewIssuers,
    () => effects.writeIssuers({ additions: true }),
    effects.reviewIssuers,
  ];
  for (const step of steps.slice(0, count)) await step();
  await expectFollowed();
});
