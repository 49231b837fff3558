// Reads the resources that references and selectors name.
import type { Kind } from '../../../src/api/kind.ts';
import { Problem, tried } from '../../../src/api/problem.ts';
import { INSTANCE } from '../../../src/api/provider/kinds.ts';
import type { Binding, ManagedKind, ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import type { Resolved } from '../../../src/api/provider/managed-steps.ts';
import { objectName, namespaceName } from '../../../src/api/schema.ts';
import { unlessUnserved } from '../../../src/clients/kube/kube.ts';
import { refusalOf, type Use } from '../../../src/plan/consent.ts';
import { isInherited } from '../../../src/plan/provider/managed/record.ts';
import * as plan from '../../../src/plan/provider/managed/references.ts';
import { mayUse } from '../../core/consent.ts';
import type { Services } from '../connection.ts';
import type { Session } from './session.ts';

type Asker = Services & { object: ManagedObject };
type Candidate = { type: Kind; target: ManagedObject };

async function candidatesOf(
  { kube }: Asker,
  { kinds, name, namespace, matchLabels: labels }: plan.Lookup,
): Promise<Candidate[]> {
  if (!namespaceName.safeParse(namespace).success || (name && !objectName.safeParse(name).success)) return [];
  const lists = kinds.map(async (type) => {
    const read = name
      ? kube.get<ManagedObject>(type, { name, namespace })
      : kube.list<ManagedObject>(type, { namespace, labels });
    const found = await unlessUnserved<ManagedObject | ManagedObject[] | undefined>(read);
    return [found ?? []].flat().map((target) => ({ type, target }));
  });
  return (await Promise.all(lists)).flat();
}

/** An Instance gives only an ID, and needs no consent. */
function refusalFor({ object: user }: Asker, { type, target }: Candidate): Problem | undefined {
  const id = target.status?.atProvider?.id;
  const served =
    isInherited(user) &&
    Object.values(user.status?.atProvider ?? {})
      .flat()
      .includes(id);
  const use: Use = { user, type, shared: target.metadata, served };
  return type === INSTANCE || mayUse(use) ? undefined : refusalOf(use);
}

async function boundTarget(
  asker: Asker,
  lookup: plan.Lookup,
  { kind, name, namespace }: Binding,
): Promise<Candidate | undefined> {
  const kinds = lookup.kinds.filter((one) => one.kind === kind);
  return (await candidatesOf(asker, { ...lookup, kinds, name, namespace }))[0];
}

async function resolve(session: Session, lookup: plan.Lookup): Promise<plan.Resolution> {
  const bound = plan.boundFor(session.object, lookup);
  const candidates = bound
    ? [(await boundTarget(session, lookup, bound)) ?? []].flat()
    : await candidatesOf(session, lookup);
  const refusals = candidates.map((one) => refusalFor(session, one));
  const allowed = candidates.filter((_one, at) => !refusals[at]).map(({ target }) => target);
  if (allowed.length === 0 && refusals[0]) throw refusals[0];
  return bound
    ? plan.followed(lookup, bound, allowed[0])
    : plan.resolved(session.object, lookup, allowed, session.account.instanceId);
}

export interface References {
  resolved: Resolved;
  bindings: Binding[];
  /** Holds up every write. */
  gone?: Problem;
  /** Holds up only the creation. */
  notForCreation?: Problem;
}

export async function resolveAll(session: Session): Promise<References> {
  const { kind, object, account } = session;
  const results = await Promise.all(
    plan
      .lookupsOf(kind, object)
      .map(async (lookup) => ({ lookup, result: await tried(() => resolve(session, lookup)) })),
  );
  const failed = results.flatMap(({ lookup, result }) =>
    result instanceof Problem ? [{ lookup, result }] : [],
  );
  const blocking = failed.find(({ lookup }) => !lookup.atCreation || !object.status?.atProvider?.id);
  if (blocking) throw blocking.result;
  const resolutions = results.flatMap(({ lookup, result }) =>
    result instanceof Problem ? [] : [{ lookup, ...result }],
  );
  return {
    resolved: plan.idsOf(kind, object, resolutions, account),
    bindings: resolutions.flatMap(({ bindings }) => bindings),
    gone: resolutions.find(({ gone, lookup }) => gone && !lookup.atCreation)?.gone,
    notForCreation: failed[0]?.result ?? resolutions.find(({ gone }) => gone)?.gone,
  };
}

/** Whether the owner of a resource that it is bound to has taken its namespace off the list. */
export async function isBindingRefused(asker: Asker, kind: ManagedKind): Promise<boolean> {
  const { object } = asker;
  const foreign =
    object.status?.references?.filter(({ namespace }) => namespace !== object.metadata.namespace) ?? [];
  const refusals = foreign.map(async (bound) => {
    const found = await boundTarget(asker, plan.lookupFor(kind, bound), bound);
    return found?.target.metadata.uid === bound.uid && refusalFor(asker, found) !== undefined;
  });
  return (await Promise.all(refusals)).includes(true);
}
