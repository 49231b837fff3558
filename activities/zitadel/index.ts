import { recordOf } from '../../src/api/record.ts';
import { PROJECT_OWNER_KINDS } from '../../src/api/zitadel/kinds.ts';
import { zitadelSettings } from '../../src/api/zitadel/settings.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { ZitadelPool } from '../../src/clients/zitadel/zitadel.ts';
import { outOfScope } from '../../src/plan/zitadel/project-names.ts';
import { planner, type Context, type ModuleActivities } from '../core/module.ts';
import { connectionOf } from './connection.ts';
import { effectsOf } from './effects.ts';
import { examine } from './examine.ts';
import type { Handler } from './handler.ts';
import { projectGrant, projectMember, userGrant } from './kinds/access.ts';
import { applicationKey } from './kinds/application-key.ts';
import { identityProvider } from './kinds/identity-provider.ts';
import { loginPolicy } from './kinds/login-policy.ts';
import { machineUser } from './kinds/machine-user.ts';
import { oidcApp } from './kinds/oidc-app.ts';
import { organization } from './kinds/organization.ts';
import { lockoutPolicy, passwordComplexityPolicy } from './kinds/password-policies.ts';
import { personalAccessToken } from './kinds/personal-access-token.ts';
import { project } from './kinds/project.ts';
import { ownLogin } from './own-login.ts';
import { plannerOf } from './planner.ts';
import { Session, type Open } from './session.ts';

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

export function activities({ kube, runs, ...context }: Context): ModuleActivities {
  const [settings, pool] = [context.settings(zitadelSettings), new ZitadelPool()];
  const open: Open = async (kind) => {
    if (kind && settings.mode === 'project-owner' && !PROJECT_OWNER_KINDS.includes(kind))
      throw outOfScope(settings, `the kind ${kind.kind}`);
    const { endpoint, credential, origin } = await connectionOf(kube, settings);
    return new Session(kube, runs, settings, pool.connect(endpoint, credential, origin));
  };
  return {
    planners: HANDLERS.map((handler) => planner(plannerOf(handler, open))),
    effects: Object.assign({}, ...HANDLERS.map((handler) => effectsOf(handler, open))),
    examine: () => examine(open),
    login: () => ownLogin(kube, settings),
    async started() {
      for (const { kind } of HANDLERS) {
        const objects = (await unlessUnserved(kube.list(kind))) ?? [];
        const waiting = objects.filter((object) => HELD_BY_SETTINGS.includes(recordOf(object)?.reason ?? ''));
        for (const { metadata } of waiting)
          await runs.wake(kind, metadata, { type: 'Dependency', detail: "the worker's settings" });
      }
    },
    close: async () => pool.close(),
  };
}
