import { afterAll, expect } from '@jest/globals';
import { AUTH_STACK, LEASE } from '../../../src/api/authstack/kinds.ts';
import { CONFIG_MAP, JOB } from '../../../src/api/builtin.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { HELD_SETUP, TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker } from '../../support/worker.ts';

const worker = new TestWorker(sandbox, ['authstack', 'provider']);
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
});

/** The process group of the Helm that this test's worker runs for a stack. */
async function helmGroupOf(stack: TestStack) {
  const lines = (await sandbox.run('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='])).split('\n');
  const processes = lines.map((line) => line.trim().split(/\s+/));
  const guard = processes.find((words) => words.includes(`--namespace=${stack.namespace}`))![1];
  expect(processes.find(([pid]) => pid === guard)![1]).toBe(String(worker.pid));
  return Number(guard);
}

testSlow('kill -9 during Helm ends as a clean run does, whether Helm dies too or not', async () => {
  await worker.start();
  const stacks = await Promise.all([TestStack.prepare(), TestStack.prepare()]);
  const [stopped, killed] = stacks as [TestStack, TestStack];
  const setupOf = (stack: TestStack) => cluster.get(JOB, stack.named('identity-zitadel-setup'));
  for (const stack of stacks) {
    await cluster.apply(CONFIG_MAP, stack.named('hold'));
    await stack.apply(stack.discovery, { chartValues: HELD_SETUP });
  }
  const setups = await Promise.all(
    stacks.map((stack) => eventually(async () => (await setupOf(stack)).metadata.uid)),
  );

  process.kill(-(await helmGroupOf(killed)), 'SIGKILL');
  await worker.kill();
  await eventually(async () => expect(await stopped.revisions()).toEqual(['1:failed']));
  expect(await killed.revisions()).toEqual(['1:pending-install']);
  await worker.start();

  await Promise.all(
    stacks.map(async (stack, at) => {
      // A setup that is cut short could lose the only PAT.
      await stack.says('Waiting', 'HookRunning');
      expect((await setupOf(stack)).metadata.uid).toBe(setups[at]);
      await cluster.kube.delete(CONFIG_MAP, stack.named('hold'));
      expect((await stack.ready()).status.instanceId).toBe(await stack.instanceId());
      expect((await stack.revisions()).at(-1)).toBe('2:deployed');
      expect(await cluster.kube.list(LEASE, { namespace: stack.namespace })).toEqual([]);
    }),
  );
  expect(await worker.effects(worker.idOf(AUTH_STACK, killed.ref))).toContain('unlockRelease');
});
