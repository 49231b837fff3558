import { generateKeyPairSync, randomUUID, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { certificateFiles } from '../../../sandbox/certificates.ts';

type Answer = (response: ServerResponse, request: IncomingMessage) => unknown;

export const DISCOVERY = '/.well-known/openid-configuration';
export const KEYS = '/openid/v1/jwks';

export const send = (response: ServerResponse, body: unknown, status = 200) =>
  response
    .writeHead(status, { 'content-type': 'application/json', 'cache-control': 'max-age=3600' })
    .end(JSON.stringify(body));

const isWorker = ({ headers }: IncomingMessage) => headers['user-agent'] === 'authloom';

/** A stand-in for a ControlPlane's API server and its issuer, for tests that need many or faulty ones. */
export class Tenant {
  readonly credential = `credential-${randomUUID()}`;
  /** What it tells callers that have its credential. */
  claims: string;
  mayMint = true;
  /** Replaces the answer to anonymous callers, by path. */
  faults: Record<string, Answer> = {};
  requests = 0;
  /** Those that did not come from the worker. */
  otherRequests = 0;
  /** Leaves every request unanswered. */
  hangs = false;
  /** The most requests that it has left hanging at one time. */
  mostUnanswered = 0;
  private unanswered = 0;
  /** Its API server is down, while its issuer, which is hosted elsewhere, still answers. */
  serverIsDown = false;
  private key!: { kid: string; publicKey: KeyObject; privateKey: KeyObject };

  constructor(readonly url: string) {
    this.claims = url;
    this.rotate();
  }

  rotate() {
    this.key = { kid: randomUUID(), ...generateKeyPairSync('ec', { namedCurve: 'P-256' }) };
  }

  goDown() {
    this.faults = { [DISCOVERY]: (response) => response.destroy(), [KEYS]: (response) => response.destroy() };
  }

  answerOnlyTheWorker() {
    this.faults[DISCOVERY] = (response, request) =>
      send(response, this.document(), isWorker(request) ? 200 : 503);
  }

  document(issuer = this.url) {
    return { issuer, jwks_uri: this.url + KEYS, id_token_signing_alg_values_supported: ['ES256'] };
  }

  token({ audience = 'onboarding', account = 'default:my-operator', lifetime = '10m', claims = {} } = {}) {
    return new SignJWT({ jti: randomUUID(), ...claims })
      .setProtectedHeader({ alg: 'ES256', kid: this.key.kid })
      .setIssuer(this.claims)
      .setSubject(`system:serviceaccount:${account}`)
      .setAudience(audience)
      .setIssuedAt()
      .setExpirationTime(lifetime)
      .sign(this.key.privateKey);
  }

  async serve(path: string, request: IncomingMessage, response: ServerResponse) {
    this.requests++;
    if (!isWorker(request)) this.otherRequests++;
    if (this.hangs) {
      this.mostUnanswered = Math.max(this.mostUnanswered, ++this.unanswered);
      return response.on('close', () => this.unanswered--);
    }
    const known = request.headers.authorization === `Bearer ${this.credential}`;
    if (known && this.serverIsDown) return response.destroy();
    if (!known && this.faults[path]) return this.faults[path](response, request);
    if (path === DISCOVERY) return send(response, this.document(known ? this.claims : this.url));
    const { kid, publicKey } = this.key;
    if (path === KEYS)
      return send(response, {
        keys: [{ ...publicKey.export({ format: 'jwk' }), kid, alg: 'ES256', use: 'sig' }],
      });

    const [, namespace, name] =
      /^\/api\/v1\/namespaces\/(.+)\/serviceaccounts\/(.+)\/token$/.exec(path) ?? [];
    if (!name || !known || !this.mayMint) return send(response, {}, 403);
    if (request.method !== 'POST') return send(response, {}, 405);
    const { spec } = (await json(request)) as any;
    const token = await this.token({ audience: spec.audiences[0], account: `${namespace}:${name}` });
    return send(response, { status: { token } }, 201);
  }
}

/** One loopback server with a tenant under each path. */
export async function serveTenants(sandboxDir: string) {
  const tenants: Tenant[] = [];
  const { certFile, keyFile } = certificateFiles(sandboxDir);
  const server = createServer(
    { cert: readFileSync(certFile), key: readFileSync(keyFile) },
    (request, response) => {
      const [, at, path] = /^\/tenant-(\d+)(.*)$/.exec(request.url!)!;
      void tenants[Number(at)].serve(path, request, response);
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    add() {
      tenants.push(new Tenant(`https://127.0.0.1:${port}/tenant-${tenants.length}`));
      return tenants.at(-1)!;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
