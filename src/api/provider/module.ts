import { z } from 'zod';
import { SECRET } from '../builtin.ts';
import type { Module } from '../module.ts';
import { definitions } from './definitions.ts';

export const providerModule: Module = {
  name: 'provider',
  definitions,
  watches: [SECRET],
  // To hold a credentials Secret while objects need it to clean up.
  access: [{ to: [SECRET], verbs: ['patch'] }],
  settings: z.object({}),
};
