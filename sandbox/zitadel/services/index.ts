import type { Method } from '../rpc.ts';
import { actionMethods } from './actions.ts';
import { appKeyMethods } from './app-keys.ts';
import { appMethods } from './apps.ts';
import { brandingMethods } from './branding.ts';
import { domainMethods } from './domains.ts';
import { grantMethods } from './grants.ts';
import { instanceMethods } from './instance.ts';
import { loginMethods } from './login.ts';
import { machineMethods } from './machines.ts';
import { memberMethods } from './members.ts';
import { orgMethods } from './orgs.ts';
import { passwordMethods } from './passwords.ts';
import { peopleMethods } from './people.ts';
import { policyMethods } from './policies.ts';
import { projectMethods } from './projects.ts';
import { providerMethods } from './providers.ts';
import { samlAppMethods } from './saml-apps.ts';
import { smsMethods } from './sms.ts';
import { settingMethods } from './settings.ts';
import { smtpMethods } from './smtp.ts';
import { stateMethods } from './states.ts';
import { targetMethods } from './targets.ts';
import { textMethods } from './texts.ts';
import { tokenMethods } from './tokens.ts';
import { userMetadataMethods } from './user-metadata.ts';
import { userMethods } from './users.ts';
import { webKeyMethods } from './web-keys.ts';

const AREAS: Method[][] = [
  actionMethods,
  appKeyMethods,
  appMethods,
  brandingMethods,
  domainMethods,
  grantMethods,
  instanceMethods,
  loginMethods,
  machineMethods,
  memberMethods,
  orgMethods,
  passwordMethods,
  peopleMethods,
  policyMethods,
  projectMethods,
  providerMethods,
  samlAppMethods,
  smsMethods,
  settingMethods,
  smtpMethods,
  stateMethods,
  targetMethods,
  textMethods,
  tokenMethods,
  userMetadataMethods,
  userMethods,
  webKeyMethods,
];

const METHODS = new Map(AREAS.flat().map((method) => [method.path, method]));

export const methodAt = (path: string): Method | undefined => METHODS.get(path);
