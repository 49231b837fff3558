import type { Name } from '../../src/api/resource.ts';
import type { State } from '../../src/api/run.ts';
import { CONTROL_PLANE } from '../../src/api/trust/kinds.ts';
import { reconcile } from '../core/loop.ts';

export const reconcileControlPlane = (name: Name): Promise<State> => reconcile(CONTROL_PLANE, name);
export { grantTrust } from './grant.ts';
export { publishIssuers } from './publish.ts';
export { revokeTrust } from './revoke.ts';
