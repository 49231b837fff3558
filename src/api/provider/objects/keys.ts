import type { ManagedKind } from '../managed-kind.ts';

export const kinds: ManagedKind[] = [];
