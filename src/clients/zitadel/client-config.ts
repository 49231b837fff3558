// What a client needs beside its credential in order to use a Zitadel.
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { digest } from '../../api/fingerprint.ts';
import { retry } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { request, type Endpoint } from './endpoint.ts';
import { namesHost } from './issuers.ts';

const DISCOVERY = '/.well-known/openid-configuration';
const issuers = new LRUCache<string, string>({ max: 1000, ttl: 60_000 });

export async function issuerAt(endpoint: Endpoint): Promise<string> {
  const known = issuers.get(digest(endpoint));
  if (known) return known;
  const { status, body, retryAfterMs } = await request(endpoint, DISCOVERY);
  const issuer = z.object({ issuer: z.url() }).safeParse(parseJson(body)).data?.issuer;
  const message = `${endpoint.url}${DISCOVERY} named no issuer (HTTP ${status}). Check that the worker can reach that path.`;
  if (!issuer) throw retry('ZitadelUnavailable', message, retryAfterMs);
  issuers.set(digest(endpoint), issuer);
  return issuer;
}

/** A ProviderConfig's JSON for the same server. Other headers than those that name the host may be secrets, and stay behind. */
export function credentialsJson(
  { url, ca, skipTlsVerify, headers = {} }: Endpoint,
  login: { access_token: string } | { jwt_profile_json: string },
): string {
  const { protocol, hostname, port } = new URL(url);
  return JSON.stringify({
    domain: hostname,
    port,
    insecure: protocol === 'http:',
    insecure_skip_verify_tls: skipTlsVerify,
    ca_certificate: ca,
    transport_headers: Object.fromEntries(Object.entries(headers).filter(([name]) => namesHost(name))),
    ...login,
  });
}
