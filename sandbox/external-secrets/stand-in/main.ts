// A stand-in for External Secrets over Vault. It serves both of the sandbox's clusters from one store.
import { createServer } from 'node:net';
import { adminKube, CLUSTERS } from '../../kubernetes/kubeconfig.ts';
import { FileStore } from '../store.ts';
import { runController } from './controller.ts';
import { externalSecretSyncer } from './external-secret.ts';
import { pushSecretSyncer } from './push-secret.ts';
import { markStoresReady } from './stores.ts';

const [dir = '.', port] = process.argv.slice(2);
const store = new FileStore(dir);

for (const cluster of CLUSTERS) {
  const kube = adminKube(dir, cluster);
  markStoresReady(kube);
  void runController(kube, externalSecretSyncer(kube, store));
  void runController(kube, pushSecretSyncer(kube, store));
}
createServer((socket) => socket.destroy()).listen(Number(port), '127.0.0.1');
