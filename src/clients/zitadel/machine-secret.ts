// Asks Zitadel whether a machine user's client secret works. Zitadel checks it before it misses the scope, so no token is issued.
import { retry } from '../../api/problem.ts';
import { request, type Endpoint } from './endpoint.ts';

export async function acceptsMachineSecret(
  endpoint: Endpoint,
  clientId: string,
  secret: string,
): Promise<boolean> {
  const form = { grant_type: 'client_credentials', client_id: clientId, client_secret: secret };
  const { status, body, retryAfterMs } = await request(endpoint, '/oauth/v2/token', { form });
  if (status === 200 || body.includes('scope of your request is missing')) return true;
  if (body.includes('Errors.User.Machine.Secret.Invalid')) return false;
  const message = `Checking the client secret at ${endpoint.url} failed with HTTP ${status}. Check that the worker can reach Zitadel's /oauth/v2 paths.`;
  throw retry('ZitadelUnavailable', message, retryAfterMs);
}
