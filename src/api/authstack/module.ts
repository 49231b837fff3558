import { z } from 'zod';
import type { Module } from '../module.ts';

export const authstackModule: Module = {
  name: 'authstack',
  definitions: [],
  watches: [],
  access: [],
  settings: z.object({}),
};
