import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { digest } from '../../api/fingerprint.ts';
import { messageOf } from '../../api/problem.ts';
import { retryAfterMs } from '../retry-after.ts';
import { callServer, type OutsideServer } from '../servers.ts';
import { withDeadline } from '../step.ts';
import { ZitadelError, unanswered } from './errors.ts';
import { withinRate } from './rate.ts';

export const INSTANCE_HOST = 'x-zitadel-instance-host';
export const CALL_TIMEOUT_MS = 15_000;
const PROBE_TIMEOUT_MS = 5000;
const HEALTHZ = '/zitadel.admin.v1.AdminService/Healthz';
const EMPTY_MESSAGE = Buffer.alloc(5);

export interface Endpoint {
  /** The origin to dial: `http://` is plaintext, `https://` is TLS. */
  url: string;
  /** PEM. The system's authorities if absent. */
  ca?: string;
  skipTlsVerify?: boolean;
  /** Sent with the token request and with every call. Names are in lower case. */
  headers?: Record<string, string>;
}

export interface Reply {
  status: number;
  body: string;
  retryAfterMs?: number;
  cacheControl?: string;
}

interface Request {
  /** By default POST if there is a form or a body, else GET. */
  method?: string;
  form?: Record<string, string>;
  /** Its type is in `headers`. */
  body?: string | Buffer;
  headers?: Record<string, string>;
}

/** A gRPC call with no credentials, on a new connection: a gateway may carry nothing else, and an old one may be dead. */
async function askHealth({ url, ca, skipTlsVerify }: Endpoint, signal: AbortSignal): Promise<void> {
  const session = http2.connect(url, { ca, rejectUnauthorized: !skipTlsVerify }).on('error', () => undefined);
  const call = session.request({ ':method': 'POST', ':path': HEALTHZ, 'content-type': 'application/grpc' });
  call.on('error', () => undefined).on('close', () => call.emit('error', new Error('the connection closed')));
  await once(call.end(EMPTY_MESSAGE), 'response', { signal })
    .catch((error: Error) => Promise.reject(unanswered(url, messageOf(error.cause ?? error))))
    .finally(() => session.destroy());
}

/** Every account and instance at one address has the same share of the worker. */
export const serverAt = ({ url, ca, skipTlsVerify }: Endpoint): OutsideServer => ({
  key: `zitadel ${url} ${digest({ ca, skipTlsVerify })}`,
  probe: () => withDeadline(PROBE_TIMEOUT_MS, (signal) => askHealth({ url, ca, skipTlsVerify }, signal)),
  isUnanswered: (error) => error instanceof ZitadelError && !error.answered,
  problemOf: (error) => (error instanceof ZitadelError ? error : unanswered(url, messageOf(error))),
});

/** Makes one call, within the server's rate and its share. */
export async function callZitadel<T>(endpoint: Endpoint, call: () => Promise<T>): Promise<T> {
  await withinRate(endpoint.url);
  return callServer(serverAt(endpoint), call);
}

/** HTTP on the same port as gRPC. It follows no redirect, so credentials go to this origin alone. */
export const request = (endpoint: Endpoint, path: string, options: Request = {}): Promise<Reply> =>
  callZitadel(endpoint, () => send(endpoint, path, options));

function send(endpoint: Endpoint, path: string, { method, form, body, headers }: Request): Promise<Reply> {
  const content = form ? new URLSearchParams(form).toString() : body;
  const url = new URL(path, endpoint.url);
  const options: https.RequestOptions = {
    method: method ?? (content === undefined ? 'GET' : 'POST'),
    headers: {
      ...endpoint.headers,
      ...headers,
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
    },
    // As gRPC does. Node would check the certificate against a Host header.
    servername: isIP(url.hostname.replace(/^\[|]$/g, '')) ? '' : url.hostname,
    ca: endpoint.ca,
    rejectUnauthorized: !endpoint.skipTlsVerify,
  };
  return withDeadline(CALL_TIMEOUT_MS, async (signal) => {
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        (url.protocol === 'https:' ? https : http)
          .request(url, { ...options, signal }, resolve)
          .on('error', reject)
          .end(content);
      });
      const { statusCode: status = 0, headers: replied } = response;
      return {
        status,
        body: await text(response),
        retryAfterMs: retryAfterMs(replied['retry-after']),
        cacheControl: replied['cache-control'],
      };
    } catch (error) {
      throw unanswered(endpoint.url, messageOf(signal.reason ?? error));
    }
  });
}
