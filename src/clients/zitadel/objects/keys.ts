import type { Served } from './calls.ts';

export const calls: Served[] = [];
