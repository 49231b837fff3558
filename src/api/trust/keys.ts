import { canonical } from '../fingerprint.ts';
import type { PublicKey } from './schema.ts';

/** What makes two keys the same, whatever they are called. */
export const materialOf = ({ n, e, crv, x, y }: PublicKey): string => canonical({ n, e, crv, x, y });
