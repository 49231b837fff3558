import type { Secret } from '../../src/api/builtin.ts';
import type { Kind } from '../../src/api/kind.ts';
import { SECRET_WRITERS, WRITTEN_BY } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { parseJson } from '../../src/clients/json.ts';
import { isMap } from '../../src/plan/status.ts';
import { keysOf, type Place } from '../../src/plan/zitadel/secret.ts';
import type { Session } from './session.ts';

export { WRITTEN_BY };

export type Entry = Omit<Place, 'name'> & { id?: string; hash?: string; instanceId?: string };

/** A resource's keys in one Secret. */
export interface Claim {
  writer: string;
  keys: string[];
}

export const writerOf = ({ kind }: Kind, { metadata }: Managed): string => `${kind}/${metadata.name}`;

export function entriesOf(secret?: Secret): Record<string, Entry> {
  const parsed = parseJson(secret?.metadata.annotations?.[WRITTEN_BY] ?? '');
  const entries = Object.entries(isMap(parsed) ? parsed : {});
  const valid = entries.filter(
    ([, entry]) => isMap(entry) && isMap(entry.keys) && Array.isArray(entry.extraKeys),
  );
  return Object.fromEntries(valid) as Record<string, Entry>;
}

/** Who has which keys. A Secret that was adopted as it was does not say, so the status of its adopter does. */
export async function claimsOn(session: Session, secret?: Secret): Promise<Claim[]> {
  const noted = Object.entries(entriesOf(secret)).map(([writer, entry]) => ({ writer, keys: keysOf(entry) }));
  const unexplained = Object.keys(secret?.data ?? {}).filter(
    (key) => !noted.some(({ keys }) => keys.includes(key)),
  );
  if (!secret || unexplained.length === 0) return noted;

  const { name, namespace } = secret.metadata;
  const recorded = SECRET_WRITERS.map(async (kind): Promise<Claim[]> => {
    const writers = await session.once(`${kind.kind} with a Secret in ${namespace}`, () =>
      untracked(() => unlessUnserved(session.kube.list<Managed>(kind, { namespace }))),
    );
    return (writers ?? []).flatMap((object) => {
      const place = object.status?.secret;
      if (place?.name !== name) return [];
      return [
        { writer: writerOf(kind, object), keys: keysOf(place).filter((key) => unexplained.includes(key)) },
      ];
    });
  });
  return [...noted, ...(await Promise.all(recorded)).flat()];
}
