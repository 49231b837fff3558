import type { Plan } from '../../api/plan.ts';
import type { OIDCApp, Origin } from '../../api/zitadel/schema.ts';
import { hasClientSecret } from './layout.ts';
import { isLost, planWrite, requireWritable, titleOfSecret } from './secret-writes.ts';
import { holdsOurKeys, storedIn, type Secrets } from './secret.ts';
import { clusterStep, step } from './steps.ts';
import { requireNothingLost } from './takeover.ts';

interface SeenClient {
  /** Without one the app is yet to be created, and that step stores its credentials. */
  clientId?: string;
  origin?: Origin;
  keepsFound?: boolean;
}

/** The stored client secret, unless it is known to be that of another client. */
export function clientSecretIn(secrets: Secrets, { clientId, origin }: SeenClient): string | undefined {
  const { parts, noted, secret } = storedIn(secrets) ?? {};
  const clients = [noted, parts?.id?.trim()].filter(Boolean);
  return clients.includes(clientId) || (clients.length === 0 && origin !== 'Created') ? secret : undefined;
}

export function planClientSecret(app: OIDCApp, client: SeenClient, secrets: Secrets): Plan {
  const [{ clientId: id, keepsFound }, title] = [client, titleOfSecret(secrets)];
  if (app.spec.type === 'public') {
    const steps = holdsOurKeys(secrets) ? [clusterStep('delete', 'removeClientCredentials', title)] : [];
    return { steps, afterwards: { status: { secret: null } } };
  }
  const secret = clientSecretIn(secrets, client);
  if (id && (secret || !hasClientSecret(app)))
    return planWrite(secrets, 'writeClientCredentials', { id, secret }, id);
  if (keepsFound) {
    const losses = [`its client secret, which ${title} does not hold, would be replaced`];
    requireNothingLost(app, `the app ${app.metadata.name}`, { losses, changes: [{ field: 'clientSecret' }] });
  }
  requireWritable(secrets);
  const issue = step('rotate', 'issueClientSecret', `the client secret in ${title}`, { item: id });
  const summary = `Issue a new client secret into ${title}`;
  return { steps: id ? [{ ...issue, summary, drift: isLost(secrets) }] : [] };
}
