import { z } from 'zod';
import type { Module } from '../module.ts';

export const providerModule: Module = {
  name: 'provider',
  definitions: [],
  watches: [],
  access: [],
  settings: z.object({}),
};
