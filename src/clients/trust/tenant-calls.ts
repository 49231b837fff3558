import { createHash } from 'node:crypto';
import { canonical } from '../../api/fingerprint.ts';
import { messageOf, retry, wait, type Problem } from '../../api/problem.ts';
import { WORKER_BUSY } from '../../api/trust/steps.ts';
import { FetchError, fetchJson, type JsonRequest } from '../https/request.ts';
import { callServer, type OutsideServer } from '../servers.ts';

export const ALLOW_ANONYMOUS =
  'Bind the ClusterRole system:service-account-issuer-discovery to the group system:unauthenticated';

// A wait has no backoff, so a tenant must not choose how often its run calls.
const SHORTEST_WAIT_MS = 10_000;

/** Retry-After gives a wait: a run that stays away for a retry would not hear of a revocation. */
export const failedCall = ({ retryAfterMs }: FetchError, reason: string, message: string): Problem =>
  retryAfterMs ? wait(reason, message, Math.max(retryAfterMs, SHORTEST_WAIT_MS)) : retry(reason, message);

/** Tenants may share a host, so each URL and credential counts as a server: one's silence is no verdict on another. */
export function callTenant(
  url: string,
  request: JsonRequest,
  explain: (error: FetchError) => Problem,
): Promise<unknown> {
  const identity = canonical([url, request.tls, request.token]);
  const server: OutsideServer = {
    key: createHash('sha256').update(identity).digest('hex'),
    probe: () => fetchJson(url, { ...request, body: undefined }),
    isUnanswered: (error) => error instanceof FetchError && error.fault === 'connection',
    // Only a call that has really failed says something about the tenant.
    problemOf: (error) =>
      error instanceof FetchError
        ? explain(error)
        : wait(WORKER_BUSY, `The call to ${url} waits its turn: ${messageOf(error)}.`),
  };
  return callServer(server, () => fetchJson(url, request));
}
