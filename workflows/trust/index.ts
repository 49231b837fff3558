export { reconcileControlPlane } from './control-plane.ts';
export { grantTrust } from './grant.ts';
export { publishIssuers } from './publish.ts';
export { revokeTrust } from './revoke.ts';
