import type { Part } from '../part.ts';

export const database: Part = { name: 'database', start: () => Promise.resolve() };
