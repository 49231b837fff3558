import { stall } from '../../../src/api/problem.ts';
import { DEFAULT_CONFIG, configPathOf } from '../../../src/api/provider/kinds.ts';
import { fieldsWhere, type Values } from '../../../src/api/provider/fields.ts';
import type { ManagedKind, ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import type { Address, Place } from '../../../src/api/provider/managed-steps.ts';
import { MANAGED_KINDS } from '../../../src/api/provider/objects/index.ts';
import { normal } from '../../../src/api/provider/values.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import type { Query } from '../../../src/api/fingerprint.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { untracked } from '../../../src/clients/kube/tracking.ts';
import type { Calls, Found } from '../../../src/clients/zitadel/objects/calls.ts';
import type { Account } from '../../../src/clients/zitadel/objects/services.ts';
import type { Zitadel } from '../../../src/clients/zitadel/zitadel.ts';
import { parametersOf } from '../../../src/plan/provider/config-use.ts';
import { addressOf } from '../../../src/plan/provider/managed/address.ts';
import { requireSameInstance, type Server, type Thing } from '../../../src/plan/provider/managed/record.ts';
import type { Services } from '../connection.ts';

export type Seen = Thing & Found;

/** One resource and its Zitadel, for the length of one activity. */
export interface Session extends Services {
  kind: ManagedKind;
  object: ManagedObject;
  zitadel: Zitadel;
  calls: Calls;
  account: Account;
  server: Server;
  place: Place;
}

export async function openSession(
  services: Services,
  kind: ManagedKind,
  object: ManagedObject,
  via = object.spec.providerConfigRef ?? DEFAULT_CONFIG,
): Promise<Session> {
  const user = { ...object, spec: { providerConfigRef: via } };
  const zitadel = await services.connector.connect(user);
  // Zitadel's service definitions are large, and a worker with no such resource never needs them.
  const [{ CALLS }, { accountOf }] = await Promise.all([
    import('../../../src/clients/zitadel/objects/index.ts'),
    import('../../../src/clients/zitadel/objects/services.ts'),
  ]);
  const calls = CALLS.get(kind.key);
  if (!calls) throw stall('InternalError', `${kind.key} has no calls.`);
  const account = await accountOf(zitadel);
  const server = {
    url: zitadel.endpoint.url,
    instanceId: account.instanceId,
    providerConfig: configPathOf(user),
  };
  requireSameInstance(object, server);
  return {
    ...services,
    kind,
    object,
    zitadel,
    calls,
    account,
    server,
    place: { via, instanceId: account.instanceId },
  };
}

/** The address that these values give, of which the later ones win. */
export const addressIn = ({ kind, account }: Session, ...layers: (Values | undefined)[]): Address =>
  addressOf(kind, { instanceId: account.instanceId }, ...layers);

/** For what an inherited status leaves out. */
export const accountValues = ({ kind, account: { instanceId, orgId } }: Session): Values =>
  kind.fields.orgId?.to ? { instanceId, orgId } : { instanceId };

export async function look(
  { kind, object, calls, zitadel }: Session,
  at: Address,
): Promise<Seen | undefined> {
  const found = await calls.get(zitadel, {
    ...normal(
      fieldsWhere(kind.fields, ({ view }) => view),
      parametersOf(object),
    ),
    ...at,
  });
  if (!found) return undefined;
  const values = normal({ ...kind.fields, ...kind.reports }, found.values);
  // A read by ID may find it under another parent than was asked for, and that is where it is.
  return { ...found, values, at: kind.externalName ? at : addressOf(kind, at, values) };
}

/** The resources of these kinds. Their changes do not wake the reader. */
export async function resourcesOf(
  { kube, inUse }: Services,
  kinds: ManagedKind[],
  query?: Query,
): Promise<ManagedObject[]> {
  const lists = kinds
    .filter(inUse)
    .map((kind) => untracked(() => unlessUnserved(kube.list<ManagedObject>(kind, query))));
  return (await Promise.all(lists)).flatMap((objects = []) => objects);
}

/** The other resources that could stand for the same thing. */
export async function peersOf(session: Session): Promise<ManagedObject[]> {
  const peers = await resourcesOf(
    session,
    MANAGED_KINDS.filter(({ noun }) => noun === session.kind.noun),
  );
  return peers.filter(({ metadata }) => metadata.uid !== session.object.metadata.uid);
}

/** Has the reader woken when this resource changes or goes. False if it has gone since it was listed. */
export async function follow({ kube }: Services, other: KubeObject): Promise<boolean> {
  const kind = MANAGED_KINDS.find(
    ({ kind, group }) => kind === other.kind && other.apiVersion.startsWith(`${group}/`),
  );
  return !kind || (await kube.get(kind, other.metadata)) !== undefined;
}
