import type { Settings } from '../../src/api/zitadel/settings.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import type { Login } from '../../src/plan/credential-list.ts';
import { zitadelLogin } from '../core/zitadel-login.ts';
import { connectionOf, keySecretOf } from './connection.ts';

/** With --auth-stack the worker has no key of its own: it uses the stack's admin PAT. */
export async function ownLogin(kube: Kube, settings: Settings): Promise<Login | undefined> {
  if (settings.authStack || !settings.zitadelDomain) return undefined;
  return zitadelLogin((await connectionOf(kube, settings)).credential, keySecretOf(settings));
}
