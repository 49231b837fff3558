// Tries a key file as its client would.
import { createPrivateKey, type KeyObject } from 'node:crypto';
import { z } from 'zod';
import { retry } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { conceal } from '../secrecy.ts';
import { request, type Endpoint } from './endpoint.ts';
import { issuersOf } from './issuers.ts';
import { sign } from './tokens.ts';

const keyFileSchema = z.object({
  keyId: z.string(),
  key: z.string(),
  userId: z.string().optional(),
  clientId: z.string().optional(),
});
const refusalSchema = z.object({ error: z.string(), error_description: z.string().default('') });

function rsaKeyIn(pem: string): KeyObject | undefined {
  try {
    const key = createPrivateKey(conceal(pem));
    return key.asymmetricKeyType === 'rsa' ? key : undefined;
  } catch {
    return undefined;
  }
}

/** False only if Zitadel turns it down, or it is no key file. A machine user's key gets a token, which is thrown away. */
export async function acceptsKeyFile(endpoint: Endpoint, keyFile: string): Promise<boolean> {
  const { keyId, key: pem = '', userId, clientId } = keyFileSchema.safeParse(parseJson(keyFile)).data ?? {};
  const [key, user] = [rsaKeyIn(pem), userId ?? clientId];
  if (!key || !user) return false;
  const assertion = conceal(await sign(key, { user, keyId, audience: issuersOf(endpoint) }));
  const { status, body, retryAfterMs } = await (userId
    ? request(endpoint, '/oauth/v2/token', {
        form: { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion, scope: 'openid' },
      })
    : request(endpoint, '/oauth/v2/introspect', {
        form: {
          token: 'none',
          client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
          client_assertion: assertion,
        },
      }));
  if (status === 200) return true;
  const { error = '', error_description: cause = '' } = refusalSchema.safeParse(parseJson(body)).data ?? {};
  if (['invalid_grant', 'invalid_client', 'unauthorized_client'].includes(error)) return false;
  if (cause.includes('NotActive')) return false;
  const message = `Trying a key at ${endpoint.url} failed with HTTP ${status}. Check that the worker can reach Zitadel's /oauth/v2 paths.`;
  throw retry('ZitadelUnavailable', message, retryAfterMs);
}
