import { once } from 'node:events';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import type { Client } from '@temporalio/client';
import type { Sandbox } from '../../sandbox/index.ts';
import { ask } from '../../sandbox/supervisor/client.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';

export type Counts = Record<string, number>;

const COUNTED_GROUPS = ['nauth.io', 'zitadel.truvity.io', 'events.k8s.io'];
const COUNTED_RESOURCES = ['secrets', 'configmaps', 'events'];
const HISTORIES_READ = 25;

export function add(counts: Counts, key: string, amount = 1) {
  counts[key] = (counts[key] ?? 0) + amount;
}

export function tally(keys: string[]) {
  const counts: Counts = {};
  for (const key of keys) add(counts, key);
  return counts;
}

export function minus(after: Counts, before: Counts): Counts {
  const changes = Object.entries(after).map(([key, value]) => [key, value - (before[key] ?? 0)] as const);
  return Object.fromEntries(changes.filter(([, change]) => change > 0));
}

/** The API server's own counts, as `PATCH users/status`. Watches and other kinds are left out. */
export async function apiRequests(kube: Kube) {
  const request = { method: 'GET', path: '/metrics', headers: { accept: 'text/plain' } } as const;
  const metrics = await text(await kube.transport.open(request));
  const counts: Counts = {};
  for (const [, labels, value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    const { verb, group, resource, subresource } = Object.fromEntries(
      [...labels!.matchAll(/(\w+)="(.*?)"/g)].map(([, name, content]) => [name, content]),
    );
    if (verb !== 'WATCH' && (COUNTED_GROUPS.includes(group) || COUNTED_RESOURCES.includes(resource)))
      add(counts, `${verb} ${resource}${subresource && `/${subresource}`}`, Number(value));
  }
  return counts;
}

/** The server's own count of what Temporal Cloud bills as actions, by type. */
export async function temporalActions({ dir, env }: Sandbox) {
  const port = await ask(dir, { verb: 'port', name: 'temporal-metrics' });
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const lines = metrics.matchAll(/^action\{action_type="(\w+)",namespace="(.*?)".*\} (\S+)$/gm);
  const counts: Counts = {};
  for (const [, type, namespace, value] of lines)
    if (namespace === env.TEMPORAL_NAMESPACE) add(counts, type!.replace(/^[a-z]+_/, ''), Number(value));
  return counts;
}

/** Passes a NATS connection through on loopback, and notes each request to the system account. */
export class NatsRelay {
  readonly calls: string[] = [];
  private readonly server = net.createServer({ noDelay: true }, (client) => this.relay(client)).unref();

  constructor(private readonly target: URL) {}

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `nats://127.0.0.1:${(this.server.address() as net.AddressInfo).port}`;
  }

  private relay(client: net.Socket) {
    const server = net.connect({ host: this.target.hostname, port: Number(this.target.port), noDelay: true });
    client.on('error', () => server.destroy()).pipe(server);
    server.on('error', () => client.destroy()).pipe(client);
    client.on('data', (chunk) => {
      for (const [, subject] of chunk.toString('latin1').matchAll(/PUB \$SYS\.REQ\.(\S+)/g))
        this.calls.push(subject!.replace(/\.[A-Z2-7]{56}/, ''));
    });
  }
}

export interface RunCounts {
  runs: number;
  events: number;
  /** Means over a sample of the runs, times the number of runs. */
  passes: number;
  workflowTasks: number;
  activities: number;
  localActivities: number;
  signals: number;
}

/** What Temporal holds of the runs that match, by workflow type. */
export async function countRuns(temporal: Client, query: string) {
  const all = [];
  for await (const run of temporal.workflow.list({ query })) all.push(run);
  const byType: Record<string, RunCounts> = {};
  for (const type of new Set(all.map((run) => run.type))) {
    const runs = all.filter((run) => run.type === type);
    const sample = runs.filter((_, at) => at % Math.ceil(runs.length / HISTORIES_READ) === 0);
    const events: any[] = [];
    for (const { workflowId, runId } of sample)
      events.push(...(await temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events!);
    const scaled = (matches: (event: any) => unknown) =>
      (events.filter(matches).length * runs.length) / sample.length;
    const markerOf = (event: any) =>
      Buffer.from(event.markerRecordedEventAttributes?.details?.data?.payloads[0].data ?? '').toString();
    byType[type] = {
      runs: runs.length,
      events: runs.reduce((total, { historyLength }) => total + historyLength, 0),
      passes: scaled((event) => markerOf(event).includes('"beginPass"')),
      workflowTasks: scaled((event) => event.workflowTaskStartedEventAttributes),
      activities: scaled((event) => event.activityTaskScheduledEventAttributes),
      localActivities: scaled(markerOf),
      signals: scaled((event) => event.workflowExecutionSignaledEventAttributes),
    };
  }
  return byType;
}
