import { pathOf, type Name } from '../../src/api/resource.ts';
import { expiryOf, type Credential } from '../../src/clients/zitadel/tokens.ts';
import { unlessNever, type Login } from '../../src/plan/credential-list.ts';

/** What a credential tells of itself, with no call to Zitadel. */
export function zitadelLogin(credential: Credential, secret?: Name): Login {
  const expiry = expiryOf(credential);
  const isTold = !!expiry && !Number.isNaN(expiry.getTime());
  return {
    secret: secret && pathOf(secret),
    expiresAt: isTold ? unlessNever(expiry.toISOString()) : undefined,
    // The key of a system user has no expiry.
    expiryUnknown: (!isTold && credential.type !== 'systemApi') || undefined,
  };
}
