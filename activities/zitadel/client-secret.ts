import { SECRET } from '../../src/api/builtin.ts';
import { describe } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { OIDC_APP } from '../../src/api/zitadel/kinds.ts';
import type { OIDCApp } from '../../src/api/zitadel/schema.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { conceal } from '../../src/clients/secrecy.ts';
import { hasClientSecret } from '../../src/plan/zitadel/oidc-app.ts';
import { layoutOf, type Layout } from '../../src/plan/zitadel/secret.ts';
import { step, type Facts, type Plan } from '../../src/plan/zitadel/step.ts';
import { requireNothingLost } from '../../src/plan/zitadel/takeover.ts';
import type { Effect } from './handler.ts';
import { CredentialSecret } from './secret.ts';
import type { Session } from './session.ts';

function layout(app: OIDCApp): Layout {
  const { secretRef } = app.spec;
  const { clientId: id, clientSecret: secret } = secretRef.keys ?? {};
  return hasClientSecret(app)
    ? layoutOf(secretRef, { id: 'client_id', secret: 'client_secret' }, { id, secret })
    : layoutOf(secretRef, { id: 'client_id' }, { id });
}

const secretOf = (session: Session, app: OIDCApp): Promise<CredentialSecret> =>
  CredentialSecret.read(session, OIDC_APP, app, layout(app));

/** The stored client secret, unless it is known to be that of another client. */
function storedFor(
  secret: CredentialSecret,
  clientId?: string,
  { madeByUs = false } = {},
): string | undefined {
  const { parts = {}, id: noted } = secret.stored('secret') ?? {};
  const clients = [noted, parts.id?.trim()].filter(Boolean);
  return clients.includes(clientId) || (clients.length === 0 && !madeByUs) ? parts.secret : undefined;
}

/** Without a client ID the app is yet to be created, and that step stores its credentials. */
export async function planClientSecret(
  session: Session,
  app: OIDCApp,
  seen: { clientId?: string; madeByUs: boolean; keepsFound: boolean },
): Promise<Partial<Plan>> {
  const { clientId } = seen;
  if (app.spec.type === 'public' && !app.status?.secret) return {};
  const secret = await secretOf(session, app);
  const named = describe(SECRET, { name: secret.layout.name, namespace: app.metadata.namespace });
  if (app.spec.type === 'public')
    return {
      steps: secret.holdsOurKeys ? [step('removeClientCredentials', named)] : [],
      afterwards: { secret: null },
    };

  const stored = storedFor(secret, clientId, seen);
  if (clientId && (stored || !hasClientSecret(app))) {
    const { steps = [], ...facts } = await secret.plan('writeClientCredentials', {
      id: clientId,
      secret: stored,
    });
    return { ...facts, steps: steps.map((planned) => ({ ...planned, item: clientId })) };
  }
  if (seen.keepsFound)
    requireNothingLost(`the app ${app.metadata.name}`, [
      `its client secret, which ${named} does not hold, would be replaced`,
    ]);
  await secret.requireWritable();
  return {
    steps: clientId
      ? [step('issueClientSecret', `a new client secret into ${named}`, { item: clientId })]
      : [],
  };
}

export async function storeNewClient(
  session: Session,
  app: OIDCApp,
  client: { clientId: string; clientSecret: string },
): Promise<Facts> {
  if (app.spec.type === 'public') return {};
  const parts = { id: client.clientId, secret: conceal(client.clientSecret) };
  return CredentialSecret.store(session, OIDC_APP, app, layout(app), { parts, id: client.clientId });
}

export const clientSecretSteps: Record<string, Effect<OIDCApp>> = {
  async issueClientSecret(session, app, { ids: { appId, projectId, orgId }, item: id }) {
    // An earlier try of this very step has stored one.
    if (storedFor(await secretOf(session, app), id, { madeByUs: true })) throw superseded();
    // A new secret ends the one before, so after someone else's write in between, the last word must be a new one too.
    return retryOnConflict(async () => {
      const secret = await secretOf(session, app);
      await secret.requireWritable();
      const { clientSecret } = await session.apps.generateClientSecret(
        { applicationId: appId, projectId },
        { orgId },
      );
      return secret.write({ id, secret: conceal(clientSecret) }, id);
    });
  },

  async writeClientCredentials(session, app, { item: id }) {
    const secret = await secretOf(session, app);
    const stored = storedFor(secret, id);
    if (hasClientSecret(app) && !stored) throw superseded();
    return secret.write({ id, secret: stored }, id);
  },

  removeClientCredentials: async (session, app) => (await secretOf(session, app)).withdraw(),
};
