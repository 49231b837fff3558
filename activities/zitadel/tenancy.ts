import { createHash, randomInt } from 'node:crypto';
import type { Kind } from '../../src/api/kind.ts';
import { wait, type Problem } from '../../src/api/problem.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import type { Session, Surroundings } from './session.ts';

const digits = (count: number): string => Array.from({ length: count }, () => randomInt(10)).join('');

/** Twenty digits that stand for one namespace of one cluster. */
function tagOf(cluster: string, namespace: string): string {
  const hash = createHash('sha256').update(`${cluster}/${namespace}`).digest();
  return String(hash.readBigUInt64BE()).padStart(20, '9');
}

/**
 * Never the same twice: Zitadel corrupts its data when an ID is repeated. Only digits, since its login
 * reads IDs so. The ID of a user or app tells for good which namespace made it.
 */
export const freshId = ({ cluster }: Surroundings, { metadata: { namespace } }: Managed): string =>
  namespace ? tagOf(cluster, namespace) + digits(12) : `1${digits(17)}`;

export const madeBy = ({ cluster }: Surroundings, { metadata: { namespace } }: Managed, id = ''): boolean =>
  namespace !== undefined && id.startsWith(tagOf(cluster, namespace));

export const isTrusted = ({ settings }: Surroundings, { metadata: { namespace = '' } }: Managed): boolean =>
  settings.trustedNamespaces.includes(namespace);

const distrust = ({ metadata: { namespace } }: Managed, what: string): string =>
  `Namespace ${namespace} did not make ${what}, so it may not take it over or get its credentials. Name another, or add ${namespace} to --trusted-namespaces.`;

// The object may be deleted in Zitadel, or the worker restarted with other flags.
export const notTrusted = (object: Managed, what: string): Problem =>
  wait('NotTrusted', distrust(object, what));

/** Throws unless the namespace may have credentials for this user or app. `maker` is the kind that makes those. */
export async function requireOwn(
  session: Session,
  object: Managed,
  { maker, idField, id, what }: { maker: Kind; idField: keyof Ids; id?: string; what: string },
): Promise<void> {
  if (isTrusted(session, object) || madeBy(session, object, id)) return;
  const { namespace } = object.metadata;
  const siblings = await session.once(`${maker.kind} in ${namespace}`, () =>
    session.kube.list<Managed>(maker, { namespace }),
  );
  const own = siblings.some(
    ({ status }) => status?.origin && status.origin !== 'Adopted' && status[idField] === id,
  );
  if (!own) throw notTrusted(object, what);
}
