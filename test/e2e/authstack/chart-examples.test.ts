// The values files of the chart's own repository, which are no part of this one. They need ZITADEL_CHART in a clone of it.
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { AUTH_STACK } from '../../../src/api/authstack/kinds.ts';
import { SECRET } from '../../../src/api/builtin.ts';
import { DSN_VARIABLE, merge } from '../../../src/plan/authstack/values.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { TestStack, cluster } from '../../support/stacks.ts';
import { TestWorker } from '../../support/worker.ts';

const folder = join(process.env.ZITADEL_CHART ?? '/nonexistent', '../../examples');
const found = !!process.env.ZITADEL_CHART && existsSync(folder);
const read = (...path: string[]) => parse(readFileSync(join(folder, ...path), 'utf8'));
const examples = found
  ? readdirSync(folder).filter((name) => existsSync(join(folder, name, 'zitadel-values.yaml')))
  : ['-'];

/** What each example's README has its reader make first, or a placeholder for it. */
async function makeInputs(stack: TestStack, example: string, values: any) {
  for (const file of readdirSync(join(folder, example)).filter((name) =>
    /^zitadel-(masterkey|secrets)/.test(name),
  )) {
    const { metadata, stringData } = read(example, file);
    await cluster.apply(SECRET, stack.named(metadata.name), { stringData });
  }
  for (const { valueFrom } of values.env ?? [])
    await cluster.putSecret(stack.named(valueFrom.secretKeyRef.name), {
      [valueFrom.secretKeyRef.key]: 'unused',
    });
  for (const name of [values.zitadel.dbSslAdminCrtSecret, values.zitadel.dbSslUserCrtSecret].filter(Boolean))
    await cluster.putSecret(stack.named(name), { 'ca.crt': '-', 'tls.crt': '-', 'tls.key': '-' });
}

(found ? describeSlow : describe.skip)("the chart's example", () => {
  const worker = new TestWorker(sandbox, ['authstack']);
  beforeAll(() => worker.start());
  afterAll(async () => {
    await TestStack.removeAll();
    await worker.close();
  });

  test.each(examples)(
    '%s installs on a database of the sandbox, and nothing of it counts as drift',
    async (example) => {
      const [stack, values] = [await TestStack.prepare(), read(example, 'zitadel-values.yaml')];
      await makeInputs(stack, example, values);
      const dsn = { name: DSN_VARIABLE, valueFrom: { secretKeyRef: { name: 'database', key: 'dsn' } } };
      const overrideAllValues = merge(values, { env: [...(values.env ?? []), dsn] });
      await stack.apply({ domain: values.zitadel.configmapConfig.ExternalDomain, overrideAllValues });
      await stack.ready();
      expect(await stack.signsIn(await stack.adminPassword())).toBe(true);

      await cluster.reconcile(AUTH_STACK, stack.ref);
      expect(await worker.effects(worker.idOf(AUTH_STACK, stack.ref))).not.toContain('restoreReleaseObject');
      expect(await stack.revisions()).toEqual(['1:deployed']);
      await stack.remove();
    },
  );

  test("with the bundled PostgreSQL names the kind that the worker's role lacks", async () => {
    const stack = await TestStack.prepare();
    await stack.apply({
      domain: 'localhost',
      overrideAllValues: read('0-quickstart', 'quickstart-values.yaml'),
    });
    const message = expect.stringMatching(/(statefulsets|networkpolicies)\S* .*is forbidden/);
    await cluster.condition(AUTH_STACK, stack.ref, 'Ready', { status: 'False', message });
  });
});
