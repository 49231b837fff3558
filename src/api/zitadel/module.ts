import { z } from 'zod';
import type { Module } from '../module.ts';

export const zitadelModule: Module = {
  name: 'zitadel',
  definitions: [],
  watches: [],
  access: [],
  settings: z.object({}),
};
