import { STACK_LABEL } from '../api/authstack/kinds.ts';
import { SECRET } from '../api/builtin.ts';
import type { Kind } from '../api/kind.ts';
import { CREATED_FOR, MANAGED } from '../api/nats/kinds.ts';
import { stall } from '../api/problem.ts';
import { describe, type KubeObject, type Metadata } from '../api/resource.ts';
import { WRITTEN_BY } from '../api/zitadel/kinds.ts';

/** The marks that each module leaves on the Secrets that it writes. */
const WRITERS: Record<string, (metadata: Metadata) => string | false> = {
  authstack: ({ labels }) => !!labels?.[STACK_LABEL] && `the AuthStack ${labels[STACK_LABEL]}`,
  nats: ({ labels, annotations }) =>
    !!(annotations?.[CREATED_FOR] ?? labels?.[MANAGED]) && 'a NATS Account, User or signing key',
  zitadel: ({ annotations }) => !!annotations?.[WRITTEN_BY] && 'a resource of zitadel.truvity.io',
};

/** No annotation lets an object take over a Secret that another module goes on writing. */
export function requireNoOtherModule({ module }: Kind, secret: KubeObject | undefined): void {
  if (!secret || WRITERS[module]?.(secret.metadata)) return;
  const writer = Object.values(WRITERS)
    .map((markOn) => markOn(secret.metadata))
    .find(Boolean);
  if (writer)
    throw stall(
      'Conflict',
      `${describe(SECRET, secret.metadata)} is written for ${writer}. Name another Secret, or delete that one.`,
    );
}
