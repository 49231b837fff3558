import { SECRET } from '../builtin.ts';
import { WRITE, type Module } from '../module.ts';
import { definitions } from './schema.ts';
import { zitadelSettings } from './settings.ts';

export const zitadelModule: Module = {
  name: 'zitadel',
  definitions,
  watches: [SECRET],
  access: [{ to: [SECRET], verbs: WRITE }],
  settings: zitadelSettings,
};
