// The rotation of an app's client secret. The client ID stays.
import { OIDCAuthMethodType } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import type { OIDCApp } from '../../src/api/zitadel/schema.ts';
import { newClientSecret } from '../../src/clients/zitadel/apps.ts';
import { tryClientSecret } from '../../src/clients/zitadel/verdicts.ts';
import { hasClientSecret } from '../../src/plan/zitadel/layout.ts';
import { clientSecretIn } from '../../src/plan/zitadel/oidc-app.ts';
import { inUseIn } from '../../src/plan/zitadel/rotation.ts';
import { storedIn } from '../../src/plan/zitadel/secret.ts';
import { ownsIt } from '../../src/plan/zitadel/takeover.ts';
import { idOfSecret } from '../core/rotation/credential.ts';
import type { Rotatable } from './handler.ts';
import { appOf } from './in-project.ts';
import { readSecrets, storeIssued } from './secret.ts';

export const clientSecret: Rotatable<OIDCApp> = {
  // A redirect URI that Zitadel refuses must not keep a leaked secret alive.
  traits: { name: 'clientSecret', noun: 'client secret', sole: true, mends: ['RedirectUriRefused'] },

  async inUse(session, app) {
    const secrets = hasClientSecret(app) ? await readSecrets(session, app) : undefined;
    const secret = secrets && storedIn(secrets)?.secret.trim();
    if (!secrets || !secret) return undefined;
    const { clientId, origin } = app.status ?? {};
    const isRecorded = !!clientId && !!clientSecretIn(secrets, { clientId, origin });
    const inUse = inUseIn(secrets, idOfSecret(secret), { isRecorded });
    return { ...inUse, found: !ownsIt(app, origin), material: { secret } };
  },

  async issue({ zitadel }, _app, ids) {
    const secret = await newClientSecret(zitadel, ids);
    return { id: idOfSecret(secret), material: { secret } };
  },

  async works(session, ids, { material: { secret = '' } }) {
    const config = (await appOf(session, ids))?.oidcConfig;
    // Of an app with another method, Zitadel would pass any secret.
    if (config?.authMethodType !== OIDCAuthMethodType.OIDC_AUTH_METHOD_TYPE_BASIC) return false;
    return (await tryClientSecret(session.zitadel.endpoint, config.clientId, secret)) === 'accepted';
  },

  async store(session, app, { material: { secret } }) {
    const id = app.status?.clientId ?? '';
    if (hasClientSecret(app)) await storeIssued(session, app, { id, secret }, id);
  },
};
