// What every credential of a managed kind has in common.
import { Problem } from '../../../../src/api/problem.ts';
import type { ManagedKind, ManagedObject, Rotates } from '../../../../src/api/provider/managed-kind.ts';
import { pathOf } from '../../../../src/api/resource.ts';
import { rotationsOf } from '../../../../src/api/rotation.ts';
import type { Details } from '../../../../src/clients/zitadel/objects/calls.ts';
import { refusalOf } from '../../../../src/plan/consent.ts';
import { isServerRemoved } from '../../../../src/plan/provider/config-use.ts';
import { secretNameOf, type Stored } from '../../../../src/plan/provider/managed/connection-secret.ts';
import { ownsHeld, recordedConfigOf } from '../../../../src/plan/provider/managed/record.ts';
import { obstacleOf } from '../../../../src/plan/provider/managed/rotation.ts';
import type { InUse } from '../../../../src/plan/rotation.ts';
import type { Services } from '../../connection.ts';
import { formerSecret, readSecret } from '../connection-secret.ts';
import { refusedUse } from '../consent.ts';
import { openSession, type Seen, type Session } from '../session.ts';

export type RotatingKind = ManagedKind & { rotates: Rotates };
export type Rotating = Services & { kind: RotatingKind };

/** A store that has begun is finished although consent is withdrawn, so that both credentials can be ended. */
export async function openFor(rotating: Rotating, object: ManagedObject): Promise<Session> {
  const { connector, kind } = rotating;
  const refused = refusedUse(object, await connector.configOf(object));
  if (refused && !rotationsOf(object)[kind.rotates.name]?.next?.storing) throw refusalOf(refused);
  return openSession(rotating, kind, object);
}

/** A rotation may go on long after it was planned. */
export function openToIssue(rotating: Rotating, object: ManagedObject): Promise<Session> {
  const obstacle = obstacleOf(rotating.kind, object);
  return obstacle ? Promise.reject(new Problem(obstacle)) : openFor(rotating, object);
}

/** Through the ProviderConfig that gave the access, whatever the spec has come to name. Undefined if its Zitadel is uninstalled. */
export async function openToEnd(rotating: Rotating, object: ManagedObject): Promise<Session | undefined> {
  const providerConfigRef = recordedConfigOf(object);
  const via = await rotating.connector.configOf({ ...object, spec: { providerConfigRef } });
  if (isServerRemoved(object, via)) return undefined;
  return via.config
    ? openSession(rotating, rotating.kind, object, providerConfigRef)
    : openFor(rotating, object);
}

/** Its connection Secret, also while that is on its way to another name. */
export const storedFor = async (session: Session): Promise<Stored | undefined> =>
  secretNameOf(session.object) ? ((await readSecret(session)) ?? formerSecret(session)) : undefined;

export function standingOf({ kind, object }: Session): Pick<InUse, 'secret' | 'found' | 'obstacle'> {
  const [name, { namespace }] = [secretNameOf(object), object.metadata];
  return {
    secret: name && kind.details && pathOf({ name, namespace }),
    found: !ownsHeld(object),
    obstacle: obstacleOf(kind, object),
  };
}

export async function worksOn(
  { calls, zitadel }: Session,
  { values, at }: Pick<Seen, 'values' | 'at'>,
  material: Details,
): Promise<boolean> {
  return (await (calls.works ?? calls.accepts)?.(zitadel, { ...values, ...at }, material)) ?? false;
}
