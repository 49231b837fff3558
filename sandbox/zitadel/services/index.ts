import type { Method } from '../rpc.ts';
import { appKeyMethods } from './app-keys.ts';
import { appMethods } from './apps.ts';
import { domainMethods } from './domains.ts';
import { grantMethods } from './grants.ts';
import { instanceMethods } from './instance.ts';
import { loginMethods } from './login.ts';
import { machineMethods } from './machines.ts';
import { memberMethods } from './members.ts';
import { orgMethods } from './orgs.ts';
import { passwordPolicyMethods } from './password-policies.ts';
import { passwordMethods } from './passwords.ts';
import { projectMethods } from './projects.ts';
import { providerMethods } from './providers.ts';
import { smtpMethods } from './smtp.ts';
import { stateMethods } from './states.ts';
import { tokenMethods } from './tokens.ts';
import { userMethods } from './users.ts';

const AREAS: Method[][] = [
  appKeyMethods,
  appMethods,
  domainMethods,
  grantMethods,
  instanceMethods,
  loginMethods,
  machineMethods,
  memberMethods,
  orgMethods,
  passwordMethods,
  passwordPolicyMethods,
  projectMethods,
  providerMethods,
  smtpMethods,
  stateMethods,
  tokenMethods,
  userMethods,
];

const METHODS = new Map(AREAS.flat().map((method) => [method.path, method]));

export const methodAt = (path: string): Method | undefined => METHODS.get(path);
