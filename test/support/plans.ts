import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import fc from 'fast-check';
import type { Report } from '../../cli/plan/report.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import type { Kind } from '../../src/api/kind.ts';
import { manifest, type Manifest } from '../../src/api/resource.ts';
import { stepsOf } from '../../src/clients/temporal/history.ts';
import { SEED } from '../faults/support/seed.ts';
import { Cluster, unique } from './cluster.ts';
import { eventually } from './eventually.ts';
import type { TestWorker } from './worker.ts';

/** The seeded cases of a property that runs against servers, and so is not shrunk. */
export const sample = <T>(cases: fc.Arbitrary<T>, count: number) =>
  fc.sample(cases, { seed: SEED, numRuns: process.env.AUTHLOOM_TEST_SLOW ? 4 * count : count });

/** `authloom plan`, with the settings of a worker. Make one call at a time, and close it afterwards. */
export class Plans {
  private child?: ChildProcess;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly worker: TestWorker,
  ) {}

  async of(...manifests: Manifest[]): Promise<Report> {
    const { sandbox, worker } = this;
    const file = join(sandbox.dir, `${unique('plan')}.json`);
    writeFileSync(file, manifests.map((one) => JSON.stringify(one)).join('\n---\n'));
    const env = { ...sandbox.env, HOME: sandbox.dir, AUTHLOOM_CLUSTER_NAME: worker.cluster, ...worker.env };
    this.child ??= fork('test/support/planner.js', { env, execArgv: [] });
    this.child.send({ filename: [file] });
    const [{ report, error }] = await once(this.child, 'message');
    if (error) throw new Error(error);
    return report;
  }

  /** Plans a manifest and applies it. The steps that run must be the printed ones, and the next plan empty. Gives them. */
  async expectRunAsPrinted(kind: Kind, metadata: any, fields: object) {
    const cluster = new Cluster(this.sandbox.kube);
    const wanted = manifest(kind, metadata, fields);
    const planned = async () => {
      const { objects, errors } = await this.of(wanted);
      expect(errors).toEqual([]);
      expect(objects[0]!.error).toBeUndefined();
      return objects[0]!;
    };
    const { changes, note } = await planned();
    const printed = changes.flatMap(({ step }) => step ?? []);

    const since = Date.now();
    await cluster.apply(kind, metadata, fields);
    await cluster.ready(kind, metadata);
    await eventually(async () => {
      const ran = await this.stepsSince(this.worker.idOf(kind, metadata), since);
      // A plan that says that more may follow is held to its beginning.
      expect({ fields, steps: note ? ran.slice(0, printed.length) : ran }).toEqual({
        fields,
        steps: printed,
      });
    });
    await eventually(async () => expect((await planned()).changes).toEqual([]));
    return changes;
  }

  close() {
    this.child?.kill();
  }

  private async stepsSince(id: string, since: number) {
    const runs = (await this.worker.runs(id)).filter(
      ({ workflowId, closeTime }) => workflowId === id && (closeTime?.getTime() ?? Infinity) >= since,
    );
    expect(runs.map(({ status }) => status.name)).not.toContain('RUNNING');
    const histories = runs.map(({ runId }) =>
      this.worker.temporal.workflow.getHandle(id, runId).fetchHistory(),
    );
    const steps = (await Promise.all(histories)).flatMap(stepsOf);
    return steps.filter(({ type, at }) => type !== 'read' && at >= since).map(({ name }) => name);
  }
}
