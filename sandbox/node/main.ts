// A stand-in for a Kubernetes node and the Job and Deployment controllers. It runs Zitadel as local processes.
import { EventEmitter, once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { CONFIG_MAP, DEPLOYMENT, JOB, POD, SECRET, SERVICE } from '../../src/api/builtin.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { Kube } from '../../src/clients/kube/kube.ts';
import { DatabaseOperators } from '../database/operators.ts';
import { DatabaseServer } from '../database/server.ts';
import { Addresses } from './addresses.ts';
import { Rollout } from './deployment.ts';
import { JobRun } from './job.ts';
import { serveLogs } from './logs.ts';
import { persistently } from './tasks.ts';
import type { Host, NodeSettings } from './host.ts';
import type { Deployment, Job, Service } from './types.ts';
import { watch, type Watcher } from './watch.ts';

interface Workload<T> {
  update?(object: T): void;
  stop(): void;
}

function workloads<T extends KubeObject>(start: (object: T) => Workload<T>): Watcher<T> {
  const running = new Map<string, Workload<T>>();
  const gone = ({ metadata: { uid } }: T): void => {
    running.get(uid)?.stop();
    running.delete(uid);
  };
  return {
    gone,
    changed(object) {
      const workload = running.get(object.metadata.uid);
      if (object.metadata.deletionTimestamp) gone(object);
      else if (workload) workload.update?.(object);
      else running.set(object.metadata.uid, start(object));
    },
  };
}

async function followInputs(kube: Kube): Promise<Host['until']> {
  const changes = new EventEmitter().setMaxListeners(0);
  const ring = ({ metadata }: KubeObject): void => void changes.emit(`in ${metadata.namespace}`);
  await Promise.all(
    [SECRET, CONFIG_MAP].map((type) => watch(kube, type, { changed: ring, gone: ring, metadataOnly: true })),
  );
  return async (namespace, look, signal) => {
    for (;;) {
      let missed = false;
      const note = (): void => void (missed = true);
      changes.on(`in ${namespace}`, note);
      const found = await persistently(look, signal).finally(() => changes.off(`in ${namespace}`, note));
      if (found !== undefined) return found;
      if (!missed) await once(changes, `in ${namespace}`, { signal });
    }
  };
}

/** Their processes died with the last node. */
async function removeStalePods(kube: Kube): Promise<void> {
  for (const { metadata } of await kube.list(POD)) {
    if (metadata.ownerReferences?.[0]?.kind === DEPLOYMENT.kind) await kube.delete(POD, metadata);
  }
}

async function serve(host: Host): Promise<void> {
  const { kube, cluster, addresses } = host;
  await persistently(() => removeStalePods(kube));
  await Promise.all([
    serveLogs(host),
    watch<Service>(kube, SERVICE, {
      changed: (service) => addresses.addService(cluster, service),
      gone: ({ metadata }) => addresses.remove(metadata.uid),
    }),
    watch(
      kube,
      JOB,
      workloads<Job>((job) => new JobRun(host, job)),
    ),
    watch(
      kube,
      DEPLOYMENT,
      workloads<Deployment>((deployment) => new Rollout(host, deployment)),
    ),
  ]);
}

const [settingsFile = '', readyPort] = process.argv.slice(2);
const settings = JSON.parse(readFileSync(settingsFile, 'utf8')) as NodeSettings;
const kubes = new Map(
  Object.entries(settings.clusters).map(([cluster, file]) => [cluster, Kube.load({ file })]),
);
const databases = new DatabaseOperators(new DatabaseServer(settings.database), [...kubes.values()]);
const addresses = new Addresses(settings.dir);

rmSync(join(settings.dir, 'pods'), { recursive: true, force: true });
await databases.start();
await Promise.all(
  [...kubes].map(async ([cluster, kube]) =>
    serve({ cluster, kube, settings, databases, addresses, until: await followInputs(kube) }),
  ),
);
net.createServer((socket) => socket.destroy()).listen(Number(readyPort), '127.0.0.1');
