import { Counter, Gauge, Histogram, collectDefaultMetrics, register, type Registry } from 'prom-client';
import type { ManagedKind } from '../src/api/provider/managed-kind.ts';
import { typeOf, type Resource } from '../src/api/resource.ts';
import { LOGIN, WORKER } from '../src/plan/credential-list.ts';
import type { Adapter, Served } from '../src/watch/adapter.ts';

type Sample = [labels: Record<string, string>, value: number];

export const stepSeconds = new Histogram({
  name: 'authloom_step_duration_seconds',
  help: 'How long each attempt at a step took.',
  labelNames: ['step', 'outcome'],
  buckets: [0.01, 0.05, 0.25, 1, 5, 30, 120, 600],
});

export const undoSteps = new Counter({
  name: 'authloom_undo_steps_total',
  help: 'Steps that were run to undo a failed change.',
  labelNames: ['outcome'],
});
// A series that starts at 1 shows no increase, so its first undo would raise no alert.
for (const outcome of ['done', 'failed']) undoSteps.inc({ outcome }, 0);

export const driftRepairs = new Counter({
  name: 'authloom_drift_repairs_total',
  help: 'Passes that put back what someone had changed.',
  labelNames: ['kind'],
});

function expirySample(labels: Sample[0], time = ''): Sample[] {
  const seconds = Date.parse(time) / 1000;
  return Number.isNaN(seconds) ? [] : [[labels, seconds]];
}

function expiriesOf({ kind, name: { name, namespace = '' }, expiries = {} }: Served): Sample[] {
  // Managed kinds share names, so each has the first word of its group: Key.user.
  const label = (kind as Partial<ManagedKind>).key ?? kind.kind;
  return Object.entries(expiries).flatMap(([credential, time]) =>
    expirySample({ kind: label, namespace, name, ...(credential && { credential }) }, time),
  );
}

/** The gauges are read from what the adapter sees on the objects, so they are right again after a restart. */
export function metricsOf(
  kinds: Resource[],
  adapter: () => Adapter | undefined,
  logins: ReadonlyMap<string, string | undefined>,
): Registry {
  for (const { kind } of kinds) driftRepairs.inc({ kind }, 0);
  collectDefaultMetrics();

  function gauge(
    name: string,
    help: string,
    labelNames: string[],
    samples: (from: Adapter) => Sample[],
  ): void {
    const metric: Gauge = new Gauge({
      name,
      help,
      labelNames,
      collect(): void {
        const from = adapter();
        metric.reset();
        for (const [labels, value] of from ? samples(from) : []) metric.inc(labels, value);
      },
    });
  }

  gauge('authloom_objects', 'Objects by kind and state.', ['kind', 'state'], ({ served }) =>
    [...served.values()].map(({ kind, state = 'Reconciling' }) => [{ kind: kind.kind, state }, 1]),
  );
  const expiry: Gauge = new Gauge({
    name: 'authloom_credential_expiry_timestamp_seconds',
    help: 'When a credential expires.',
    labelNames: ['kind', 'namespace', 'name', 'credential'],
    collect(): void {
      expiry.reset();
      const own = [...logins].flatMap(([name, time]) =>
        expirySample({ kind: WORKER, namespace: '', name, credential: LOGIN }, time),
      );
      const served = [...(adapter()?.served.values() ?? [])].flatMap(expiriesOf);
      for (const [labels, value] of [...own, ...served]) expiry.set(labels, value);
    },
  });
  gauge(
    'authloom_watch_silence_seconds',
    'Time since the API server answered a watch.',
    ['kind', 'state'],
    (from) =>
      from.reflectors.map(({ type, state, heardAt }) => [
        { kind: typeOf(type), state },
        (Date.now() - heardAt) / 1000,
      ]),
  );
  gauge('authloom_signals_queued', 'Signals that Temporal has not taken yet.', [], ({ outbox }) => [
    [{}, outbox.size],
  ]);
  return register;
}
