import { zitadelSettings } from '../../src/api/zitadel/settings.ts';
import type { Context, ModuleActivities } from '../core/module.ts';
import { examine } from './examine.ts';
import type { Handler } from './handler.ts';
import { applicationKey } from './kinds/application-key.ts';
import { identityProvider } from './kinds/identity-provider.ts';
import { lockoutPolicy } from './kinds/lockout-policy.ts';
import { loginPolicy } from './kinds/login-policy.ts';
import { machineUser } from './kinds/machine-user.ts';
import { oidcApp } from './kinds/oidc-app.ts';
import { organization } from './kinds/organization.ts';
import { passwordComplexityPolicy } from './kinds/password-complexity-policy.ts';
import { personalAccessToken } from './kinds/personal-access-token.ts';
import { projectGrant } from './kinds/project-grant.ts';
import { projectMember } from './kinds/project-member.ts';
import { project } from './kinds/project.ts';
import { userGrant } from './kinds/user-grant.ts';
import { Server } from './server.ts';

const HANDLERS = [
  organization,
  project,
  identityProvider,
  loginPolicy,
  passwordComplexityPolicy,
  lockoutPolicy,
  oidcApp,
  machineUser,
  projectGrant,
  userGrant,
  projectMember,
  applicationKey,
  personalAccessToken,
] as Handler[];

export function activities({ kube, runs, settings }: Context): ModuleActivities {
  const server = new Server({ kube, cluster: runs.cluster, settings: settings(zitadelSettings) });
  return {
    reads: Object.assign({}, ...HANDLERS.map((handler) => server.reads(handler))),
    effects: Object.assign({}, ...HANDLERS.map((handler) => server.effects(handler))),
    drift: HANDLERS.map((handler) => server.drift(handler)),
    previews: HANDLERS.map((handler) => server.preview(handler)),
    examine: () => examine(server),
    close: async () => server.close(),
  };
}
