import { CONFIG_MAP, JOB } from '../../src/api/builtin.ts';
import { conditionOf } from '../../src/api/resource.ts';
import { playKubectl } from './kubectl.ts';
import { Pod } from './pod.ts';
import { inBackground, now, persistently, sleep } from './tasks.ts';
import type { Host } from './host.ts';
import type { Job } from './types.ts';
import { runZitadel } from './zitadel-process.ts';

const HOLD = 'sandbox.authloom.io/hold';
const RETRY_MS = 300;

const FAILURES = {
  BackoffLimitExceeded: 'Job has reached the specified backoff limit',
  DeadlineExceeded: 'Job was active longer than specified deadline',
};

/** The API server accepts a final condition only together with the one that announces it. */
const conditions = (types: string[], reason: string, message: string): object[] =>
  types.map((type) => ({ type, status: 'True', reason, message, lastTransitionTime: now() }));

/** Does the work of the Job controller and the kubelet for one Job. */
export class JobRun {
  private readonly deleted = new AbortController();
  private readonly ended = new AbortController();
  private readonly pod: Pod;

  constructor(
    private readonly host: Host,
    private readonly job: Job,
  ) {
    const { name, uid } = job.metadata;
    this.pod = new Pod(host, JOB, job, `${name}-${uid.slice(0, 5)}`, this.ended.signal);
    this.pod.restarts = job.status?.failed ?? 0;
    if (!conditionOf(job, 'Complete') && !conditionOf(job, 'Failed')) inBackground(this.run());
  }

  stop(): void {
    this.deleted.abort();
    this.ended.abort();
    inBackground(this.pod.delete());
  }

  private async run(): Promise<void> {
    const startTime = this.job.status?.startTime ?? now();
    const { activeDeadlineSeconds: seconds } = this.job.spec;
    const since = this.job.status?.startTime ? Date.parse(startTime) : Date.now();
    const deadline = seconds
      ? setTimeout(() => this.ended.abort(), since + seconds * 1000 - Date.now())
      : undefined;
    await this.report({ startTime, active: 1 });
    try {
      if (!(await this.attempts())) return await this.fail('BackoffLimitExceeded');
      const done = conditions(
        ['SuccessCriteriaMet', 'Complete'],
        'CompletionsReached',
        'Reached the completions',
      );
      await this.report({ active: 0, succeeded: 1, completionTime: now(), conditions: done });
    } catch (error) {
      if (!this.ended.signal.aborted || this.deleted.signal.aborted) throw error;
      await this.pod.delete();
      await this.fail('DeadlineExceeded');
    } finally {
      clearTimeout(deadline);
    }
  }

  private async attempts(): Promise<boolean> {
    const { pod } = this;
    await pod.create();
    for (;;) {
      const variables = await pod.prepare();
      await pod.running();
      await this.released();
      let exitCode = pod.zitadel ? await runZitadel(pod, variables) : 0;
      await pod.pull(pod.template.spec.containers);
      await playKubectl(pod).catch((error: unknown) => {
        console.error(String(error));
        exitCode = 1;
      });
      pod.clearFiles();
      if (exitCode === 0 || pod.restarts >= (this.job.spec.backoffLimit ?? 6)) {
        await pod.finished(exitCode);
        return exitCode === 0;
      }
      pod.restarts += 1;
      await pod.crashing(exitCode);
      await this.report({ failed: pod.restarts });
      await sleep(RETRY_MS, pod.signal);
    }
  }

  private async released(): Promise<void> {
    const { namespace, template, signal } = this.pod;
    const name = template.metadata?.annotations?.[HOLD];
    if (!name) return;
    const absent = async (): Promise<true | undefined> =>
      (await this.host.kube.get(CONFIG_MAP, { name, namespace })) ? undefined : true;
    await this.host.until(namespace, absent, signal);
  }

  private fail(reason: keyof typeof FAILURES): Promise<void> {
    const failure = conditions(['FailureTarget', 'Failed'], reason, FAILURES[reason]);
    return this.report({ active: 0, failed: this.pod.restarts + 1, conditions: failure });
  }

  private async report(status: object): Promise<void> {
    const { metadata } = this.job;
    const patch = { metadata: { uid: metadata.uid }, status };
    await persistently(() => this.host.kube.patch(JOB, metadata, patch, 'status'), this.deleted.signal);
  }
}
