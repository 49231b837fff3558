import { AUTH_STACK, TARGET_CONFIGS } from '../authstack/kinds.ts';
import { SECRET } from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { definitions } from './schema.ts';
import { zitadelSettings } from './settings.ts';

export const zitadelModule: Module = {
  name: 'zitadel',
  definitions,
  // All but Secrets are for --auth-stack.
  watches: [SECRET, AUTH_STACK, ...TARGET_CONFIGS],
  access: [{ to: [SECRET], verbs: WRITE }],
  settings: zitadelSettings,
};
