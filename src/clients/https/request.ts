import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, type LookupFunction } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { MaxBufferError, getStreamAsBuffer } from 'get-stream';
import { retryAfterMs } from '../retry-after.ts';
import { throwIfAborted, withDeadline } from '../step.ts';
import { isAllowedAddress, isClusterLocal } from './addresses.ts';

const TIMEOUT_MS = 10_000;

/** Its message completes "The URL ...", and never repeats what the server sent. */
export class FetchError extends Error {
  constructor(
    readonly fault: 'address' | 'certificate' | 'connection' | 'status' | 'content',
    message: string,
    readonly status?: number,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export interface Guard {
  /** Ranges that may be reached although they are not public. */
  allowedNetworks: string[];
  resolve?(hostname: string, signal: AbortSignal): Promise<string[]>;
}

export interface JsonRequest {
  /** `none` is for a URL that the operator or the platform supplied. */
  guard: Guard | 'none';
  limitBytes: number;
  tls?: Pick<https.RequestOptions, 'ca' | 'cert' | 'key' | 'servername'>;
  token?: string;
  /** Makes it a POST. */
  body?: object;
  timeoutMs?: number;
}

/** Asks the name servers directly: the system's lookup has search domains, and threads that a slow zone can fill. */
async function resolveByDns(hostname: string, signal: AbortSignal): Promise<string[]> {
  const resolver = new Resolver({ timeout: 2000, tries: 2 });
  signal.addEventListener('abort', () => resolver.cancel());
  const answers = await Promise.allSettled([resolver.resolve4(hostname), resolver.resolve6(hostname)]);
  return answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
}

/** Every address of the host, provided that all of them may be reached. */
export async function checkedAddresses(
  hostname: string,
  guard: Guard,
  signal: AbortSignal,
): Promise<string[]> {
  const host = hostname === 'localhost' ? '127.0.0.1' : hostname.replace(/^\[|\]$/g, '');
  if (!isIP(host) && isClusterLocal(host)) throw new FetchError('address', 'has a cluster-local name');
  const addresses = isIP(host) ? [host] : await (guard.resolve ?? resolveByDns)(host, signal);
  if (addresses.length === 0) throw new FetchError('connection', 'has a name that does not resolve');
  if (addresses.every((address) => isAllowedAddress(address, guard.allowedNetworks))) return addresses;
  throw new FetchError('address', 'is at an address that is neither public nor in --trust-allowed-networks');
}

/** The connection goes to what was checked, whatever the name resolves to by then. */
function pinnedTo(addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_hostname, options, done) =>
    process.nextTick(() =>
      options.all ? done(null, all) : done(null, all[0]?.address ?? '', all[0]?.family),
    );
}

async function readJson(response: IncomingMessage, limitBytes: number, accepted: number): Promise<unknown> {
  const status = response.statusCode ?? 0;
  if (status >= 300 && status < 400)
    throw new FetchError('status', 'redirects, which is not followed', status);
  const stayAwayMs = retryAfterMs(response.headers['retry-after']);
  if (status !== accepted) throw new FetchError('status', `answered HTTP ${status}`, status, stayAwayMs);
  const body = await getStreamAsBuffer(response, { maxBuffer: limitBytes }).catch((error: unknown) => {
    throw error instanceof MaxBufferError
      ? new FetchError('content', `sent more than ${limitBytes / 1024} KiB`)
      : error;
  });
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new FetchError('content', 'did not send JSON');
  }
}

function targetOf(url: string): URL {
  const target = URL.canParse(url) ? new URL(url) : undefined;
  if (target?.protocol === 'https:' && !target.username && !target.password) return target;
  throw new FetchError('address', 'is not a plain https URL');
}

async function send(target: URL, options: JsonRequest, signal: AbortSignal): Promise<unknown> {
  const { guard, limitBytes, tls, token, body, timeoutMs = TIMEOUT_MS } = options;
  let request;
  try {
    const lookup =
      guard === 'none' ? undefined : pinnedTo(await checkedAddresses(target.hostname, guard, signal));
    request = https.request(target, {
      ...tls,
      method: body ? 'POST' : 'GET',
      headers: {
        accept: '*/*',
        'user-agent': 'authloom',
        ...(body && { 'content-type': 'application/json' }),
        ...(token && { authorization: `Bearer ${token}` }),
      },
      agent: false,
      rejectUnauthorized: true,
      lookup,
      signal,
    });
    // An error after the response has begun is reported by the response.
    request.on('error', () => undefined).end(body && JSON.stringify(body));
    // An upgrade of the protocol gives neither a response nor an error.
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    return await readJson(response, limitBytes, body ? 201 : 200);
  } catch (error) {
    throwIfAborted();
    if (error instanceof FetchError) throw error;
    if (signal.aborted) throw new FetchError('connection', `did not answer within ${timeoutMs / 1000} s`);
    const { code = 'unknown error' } = error as NodeJS.ErrnoException;
    throw (request?.socket as TLSSocket | null | undefined)?.authorizationError
      ? new FetchError('certificate', `has a certificate that cannot be verified (${code})`)
      : new FetchError('connection', `cannot be reached (${code})`);
  } finally {
    request?.destroy();
  }
}

/** One HTTPS call to a server that a tenant may have chosen: no redirect, no proxy, and bounded in size and time. */
export const fetchJson = (url: string, options: JsonRequest): Promise<unknown> =>
  withDeadline(options.timeoutMs ?? TIMEOUT_MS, (signal) => send(targetOf(url), options, signal));

/** Tries each CA in turn until one verifies the server. Undefined stands for the public ones. */
export async function withSomeAuthority<T>(
  [ca, ...others]: (string | undefined)[],
  work: (ca: string | undefined) => Promise<T>,
): Promise<T> {
  try {
    return await work(ca);
  } catch (error) {
    const unverified = error instanceof FetchError && error.fault === 'certificate';
    if (!unverified || others.length === 0) throw error;
    return withSomeAuthority(others, work);
  }
}
