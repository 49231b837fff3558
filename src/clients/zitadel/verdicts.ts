// Asks Zitadel whether a client secret or a token works, by requests that issue and revoke nothing.
import { z } from 'zod';
import { retry } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { conceal } from '../secrecy.ts';
import { request, type Endpoint } from './endpoint.ts';

/** `unserved`: Zitadel has no such active client, and so says nothing of the secret. */
export type Verdict = 'accepted' | 'refused' | 'unserved';

const refusalSchema = z.object({ error: z.string(), error_description: z.string().default('') });

export async function tryClientSecret(
  endpoint: Endpoint,
  clientId: string,
  secret: string,
): Promise<Verdict> {
  const pair = [clientId, secret].map((part) => encodeURIComponent(part)).join(':');
  const headers = { authorization: `Basic ${conceal(btoa(pair))}` };
  const introspection = await request(endpoint, '/oauth/v2/introspect', { form: { token: 'none' }, headers });
  if (introspection.status === 200) return 'accepted';

  // Introspection refuses a wrong secret and a deactivated project alike. This checks the client before it misses the token.
  const { status, body, retryAfterMs } = await request(endpoint, '/oauth/v2/revoke', { form: {}, headers });
  const { error, error_description: cause = '' } = refusalSchema.safeParse(parseJson(body)).data ?? {};
  if (cause === 'token missing') return 'accepted';
  if (error === 'invalid_client' && cause === 'invalid secret') return 'refused';
  if (error === 'invalid_client' && cause.includes('client not found')) return 'unserved';
  const message = `Checking the client secret at ${endpoint.url} failed with HTTP ${status}. Check that the worker can reach Zitadel's /oauth/v2 paths.`;
  throw retry('ZitadelUnavailable', message, retryAfterMs);
}

/** The user whom a token authenticates, if any. */
export async function subjectOf(endpoint: Endpoint, token: string): Promise<string | undefined> {
  if (!/^[!-~]+$/.test(token)) return undefined;
  const headers = { authorization: `Bearer ${token}` };
  const { status, body } = await request(endpoint, '/oidc/v1/userinfo', { headers });
  // A proxy in front of Zitadel has its own 401 and its own login page.
  const subject = status === 200 && z.object({ sub: z.string() }).safeParse(parseJson(body)).data?.sub;
  if (subject) return subject;
  if (status === 401 && /access token invalid|no active user/.test(body)) return undefined;
  throw retry('ZitadelUnavailable', `Checking the Secret's token at ${endpoint.url} failed: HTTP ${status}.`);
}
