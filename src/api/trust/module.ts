import { z } from 'zod';
import type { Module } from '../module.ts';

export const trustModule: Module = {
  name: 'trust',
  definitions: [],
  watches: [],
  access: [],
  settings: z.object({}),
};
