import { recordOf } from '../../src/api/record.ts';
import { zitadelSettings } from '../../src/api/zitadel/settings.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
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

/** Only a worker with other settings can end these, and nothing watches settings. */
const HELD_BY_SETTINGS = ['OtherInstance', 'NotTrusted'];

export function activities({ kube, runs, settings }: Context): ModuleActivities {
  const server = new Server({ kube, runs, cluster: runs.cluster, settings: settings(zitadelSettings) });
  return {
    reads: Object.assign({}, ...HANDLERS.map((handler) => server.reads(handler))),
    effects: Object.assign({}, ...HANDLERS.map((handler) => server.effects(handler))),
    drift: HANDLERS.map((handler) => server.drift(handler)),
    previews: HANDLERS.map((handler) => server.preview(handler)),
    examine: () => examine(server),
    async started() {
      for (const { kind } of HANDLERS) {
        const objects = (await unlessUnserved(kube.list(kind))) ?? [];
        const waiting = objects.filter((object) => HELD_BY_SETTINGS.includes(recordOf(object)?.reason ?? ''));
        for (const { metadata } of waiting)
          await runs.wake(kind, metadata, { type: 'Dependency', detail: "the worker's settings" });
      }
    },
    close: async () => server.close(),
  };
}
