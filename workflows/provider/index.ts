import type { Kind } from '../../src/api/kind.ts';
import * as kinds from '../../src/api/provider/kinds.ts';
import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { reconcile } from '../core/loop.ts';

export { switchSmtpProvider } from './smtp.ts';

export const reconcileProviderConfig = (name: Name): Promise<State> => reconcile(kinds.PROVIDER_CONFIG, name);
export const reconcileClusterProviderConfig = (name: Name): Promise<State> =>
  reconcile(kinds.CLUSTER_PROVIDER_CONFIG, name);
export const reconcileInstance = (name: Name): Promise<State> => reconcile(kinds.INSTANCE, name);
export const reconcileTrustedDomain = (name: Name): Promise<State> => reconcile(kinds.TRUSTED_DOMAIN, name);
export const reconcileConfig = (name: Name): Promise<State> => reconcile(kinds.SMTP_CONFIG, name);
export const reconcileManaged = (name: Name, kind: Kind): Promise<State> => reconcile(kind, name);
