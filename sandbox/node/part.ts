import type { Part } from '../part.ts';

export const node: Part = { name: 'node', start: () => Promise.resolve() };
