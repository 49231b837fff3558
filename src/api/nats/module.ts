import { z } from 'zod';
import type { Module } from '../module.ts';

export const natsModule: Module = {
  name: 'nats',
  definitions: [],
  watches: [],
  access: [],
  settings: z.object({}),
};
