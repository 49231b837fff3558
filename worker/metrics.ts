import { Counter, Gauge, Histogram, collectDefaultMetrics, register, type Registry } from 'prom-client';
import { typeOf, type Resource } from '../src/api/resource.ts';
import type { Adapter } from '../src/watch/adapter.ts';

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

/** The gauges are read from what the adapter sees on the objects, so they are right again after a restart. */
export function metricsOf(kinds: Resource[], adapter: () => Adapter | undefined): Registry {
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
  gauge(
    'authloom_credential_expiry_timestamp_seconds',
    "When an object's credential expires.",
    ['kind', 'namespace', 'name'],
    ({ served }) =>
      [...served.values()].flatMap(({ kind, name: { name, namespace = '' }, expiresAt }): Sample[] =>
        expiresAt ? [[{ kind: kind.kind, namespace, name }, Date.parse(expiresAt) / 1000]] : [],
      ),
  );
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
