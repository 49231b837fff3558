import type { Part } from '../part.ts';

export const zitadel: Part = { name: 'zitadel', start: () => Promise.resolve() };
