import { afterAll, expect, test } from '@jest/globals';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';

const cluster = new Cluster(sandbox.kube);
const stack = { namespace: unique('waiting'), name: 'identity' };
const worker = new TestWorker(sandbox, ['authstack'], { AUTHLOOM_NAMESPACE: stack.namespace });

afterAll(async () => {
  await cluster.remove(AUTH_STACK, stack).finally(() => worker.close());
  await sandbox.kube.delete(NAMESPACE, { name: stack.namespace });
});

test('a run whose job waits says what for, in the UI, in search and in history', async () => {
  await cluster.apply(NAMESPACE, { name: stack.namespace, labels: { 'authloom.io/stacks': 'true' } });
  await worker.start();
  await cluster.apply(AUTH_STACK, stack, {
    spec: {
      clusterName: 'test',
      domain: 'auth.example.com',
      namespace: stack.namespace,
      providerConfig: { url: `http://identity-zitadel.${stack.namespace}.svc:8080` },
      firstInstance: { masterkey: { secretRef: { name: 'masterkey' } } },
      database: { external: { dsnSecretRef: { name: 'database' } } },
    },
  });
  await cluster.reaches(AUTH_STACK, stack, 'Waiting', 'SecretMissing');
  const cause = `Secret ${stack.namespace}/masterkey`;

  const id = worker.idOf(AUTH_STACK, stack);
  await eventually(async () => {
    const shown: any = await worker.temporal.workflow.getHandle(id).query('__temporal_workflow_metadata');
    expect(shown.currentDetails).toContain(`**Waiting**: ${cause}`);
    const query = `WorkflowId = '${id}' AND AuthloomState = 'Waiting'`;
    expect((await worker.temporal.workflow.count(query)).count).toBe(1);
  });

  const args = ['history', 'authstack/identity', '-n', stack.namespace, '--cluster-name', worker.cluster];
  const [folded, whole] = await Promise.all(
    [args, [...args, '--reads']].map((line) => authloom(line, sandbox.env)),
  );
  expect(folded.stdout).toMatch(new RegExp(`open for[^]* waiting +\\S+ +│ ${cause}`));
  expect(folded.stdout).toMatch(/Cause: Created\n/);
  expect(whole.stdout).toMatch(/held .*\n.*SecretMissing: /);
});
