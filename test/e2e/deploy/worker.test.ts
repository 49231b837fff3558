import { KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http2 from 'node:http2';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { afterAll, expect, test } from '@jest/globals';
import { X509CertificateGenerator } from '@peculiar/x509';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import { statePath } from '../../../sandbox/folder.ts';
import { NAMESPACE } from '../../../src/api/builtin.ts';
import { PROVIDER_CONFIG } from '../../../src/api/provider/kinds.ts';
import { SEARCH_ATTRIBUTES } from '../../../src/api/run.ts';
import { authloom } from '../../support/cli.ts';
import { Cluster, unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestWorker } from '../../support/worker.ts';

const cluster = new Cluster(sandbox.kube);
const tls = certificateFiles(sandbox.dir);
const cleanups: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

async function listen(server: Server) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanups.push(() => [server.close(), sockets.map((socket) => socket.destroy())]);
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A worker that serves one new namespace, and a way to have it reconcile something there. */
async function workerWith(env: Record<string, string>) {
  const namespace = await cluster.namespace('deploy');
  const worker = new TestWorker(sandbox, ['provider'], { AUTHLOOM_NAMESPACE: namespace, ...env });
  cleanups.push(() => Promise.all([worker.close(), sandbox.kube.delete(NAMESPACE, { name: namespace })]));
  async function reconcileOne() {
    const name = { namespace, name: unique('config') };
    await cluster.apply(PROVIDER_CONFIG, name, { spec: { credentials: { source: 'None' } } });
    await cluster.reaches(PROVIDER_CONFIG, name, 'Stalled', 'InvalidCredentials');
    await cluster.remove(PROVIDER_CONFIG, name);
    return name;
  }
  return { worker, reconcileOne };
}

async function clientCertificate() {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const facts = {
    name: 'CN=worker',
    keys,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - 60_000),
  };
  const cert = (await X509CertificateGenerator.createSelfSigned(facts)).toString('pem');
  return { cert, key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString() };
}

/** Stands in for Temporal Cloud's front: TLS, a check of each caller, and no operator API. */
function cloudFront(
  options: http2.SecureServerOptions,
  admits: (headers: http2.IncomingHttpHeaders) => boolean,
) {
  const temporal = http2.connect(`http://${sandbox.env.TEMPORAL_ADDRESS}`);
  cleanups.push(() => temporal.destroy());
  const identity = { cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) };
  const server = http2.createSecureServer({ ...identity, ...options }).on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (!admits(headers) || headers[':path']!.includes('OperatorService')) {
      const refusal = {
        'content-type': 'application/grpc',
        'grpc-status': '7',
        'grpc-message': 'Request unauthorized.',
      };
      return stream.respond(refusal, { endStream: true });
    }
    const call = temporal.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    stream.on('close', () => call.close()).on('wantTrailers', () => stream.sendTrailers(trailers));
    call.on('trailers', (found) => (trailers = found));
    call.on('response', (found) => {
      const endStream = 'grpc-status' in found;
      if (!stream.destroyed) stream.respond(found, { endStream, waitForTrailers: !endStream });
      if (!endStream) call.pipe(stream);
    });
    stream.pipe(call);
  });
  return listen(server);
}

test.concurrent('with an API key, it works where it may not add search attributes', async () => {
  const namespace = unique('cloud');
  const address = await cloudFront(
    {},
    (headers) =>
      headers.authorization === 'Bearer canary-api-key' && headers['temporal-namespace'] === namespace,
  );
  const env = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    TEMPORAL_API_KEY: 'canary-api-key',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: tls.caFile,
  };
  const { worker, reconcileOne } = await workerWith(env);
  const { workflowService, operatorService } = worker.temporal.connection as any;
  await workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 30 * 86_400 },
  });
  cleanups.push(() => worker.kill().then(() => operatorService.deleteNamespace({ namespace })));

  await worker.start();
  await reconcileOne();
  expect(worker.log).toContain(
    `Runs cannot be searched by ${Object.values(SEARCH_ATTRIBUTES).join(', ')}. Add these`,
  );
  expect(worker.log).not.toContain('canary-api-key');

  const doctor = async (vars: object) =>
    (
      await authloom(['doctor', '--modules', 'provider', '--cluster-name', worker.cluster], {
        ...sandbox.env,
        ...env,
        ...vars,
      })
    ).stdout;
  const [right, wrong] = await Promise.all([doctor({}), doctor({ TEMPORAL_API_KEY: 'wrong' })]);
  expect(right).toMatch(/^ok +Temporal .* for 30d\.\nwarning +Temporal +Runs cannot be searched/m);
  expect(wrong).toContain('Request unauthorized. Check TEMPORAL_API_KEY');
});

test.concurrent('with mTLS, it uses search attributes that someone else added', async () => {
  const { cert, key } = await clientCertificate();
  const [certFile, keyFile] = ['crt', 'key'].map((end) =>
    statePath(sandbox.dir, 'tls', `${unique('client')}.${end}`),
  );
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  const { worker, reconcileOne } = await workerWith({
    TEMPORAL_ADDRESS: await cloudFront({ requestCert: true, ca: cert }, () => true),
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: tls.caFile,
    TEMPORAL_TLS_CLIENT_CERT_PATH: certFile,
    TEMPORAL_TLS_CLIENT_KEY_PATH: keyFile,
  });
  const searchAttributes = Object.fromEntries(Object.values(SEARCH_ATTRIBUTES).map((name) => [name, 2]));
  await (worker.temporal.connection as any).operatorService.addSearchAttributes({
    namespace: 'default',
    searchAttributes,
  });

  await worker.start();
  expect(worker.log).not.toMatch(/"level":"error".*No workflows/);
  const { name } = await reconcileOne();
  await eventually(async () =>
    expect((await worker.temporal.workflow.count(`AuthloomName = '${name}'`)).count).toBeGreaterThan(0),
  );
});

test.concurrent('both probes fail while the API server is silent, and recover with it', async () => {
  const server = new URL(sandbox.kube.transport.server);
  const clients: Socket[] = [];
  let silent = false;
  const front = await listen(
    createServer((client) => {
      const upstream = connect(Number(server.port), server.hostname).on('error', () => client.destroy());
      client.on('close', () => upstream.destroy()).pipe(upstream);
      upstream.on('data', (chunk) => silent || client.write(chunk));
      clients.push(client);
    }),
  );
  const kubeconfig = statePath(sandbox.dir, 'worker', unique('silent'));
  writeFileSync(
    kubeconfig,
    readFileSync(await sandbox.workerKubeconfig(['provider']), 'utf8').replace(server.host, front),
  );
  const { worker } = await workerWith({
    KUBECONFIG: kubeconfig,
    AUTHLOOM_WATCH_TIMEOUT: '1s',
    AUTHLOOM_ROLE: 'watch',
  });
  const probes = () =>
    Promise.all(
      ['healthz', 'readyz'].map(async (path) => (await fetch(`${worker.healthUrl}/${path}`)).status),
    );
  await worker.start();

  silent = true;
  await eventually(async () => expect(await probes()).toEqual([503, 503]));
  expect(await (await fetch(`${worker.healthUrl}/healthz`)).text()).toMatch(
    /^The watch of \S+ gets no answer\./,
  );
  silent = false;
  for (const client of clients) client.destroy();
  await eventually(async () => expect(await probes()).toEqual([200, 200]));
});
