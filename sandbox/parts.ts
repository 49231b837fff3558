import { database } from './database/part.ts';
import { node } from './node/part.ts';
import type { Part } from './part.ts';
import { zitadel } from './zitadel/part.ts';

export const PARTS: Part[] = [database, zitadel, node];
