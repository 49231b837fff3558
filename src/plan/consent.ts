import { objectKey } from '../api/fingerprint.ts';
import { ALLOWED_NAMESPACES, PASSED_ON } from '../api/kind.ts';
import { stall, type Problem } from '../api/problem.ts';
import {
  describe,
  typeOf,
  type CommonStatus,
  type Consent,
  type KubeObject,
  type Metadata,
  type Name,
  type Resource,
} from '../api/resource.ts';
import type { Inputs, State } from '../api/run.ts';

/** One object's wish to use something that may be another namespace's. */
export interface Use {
  user: KubeObject;
  type: Resource;
  /** The shared thing's metadata, or only its name if it does not exist. */
  shared: Name & Pick<Metadata, 'annotations'>;
  /**
   * Whether the user's status shows that this very use has been served. It counts only until the first
   * answer is recorded, and may rest on nothing that a tenant can write.
   */
  served: boolean;
  /** For a cluster-scoped thing, the namespace that never needs consent. */
  home?: string;
  /** Whether the user is let in while the thing has no annotation. */
  allowedByDefault?: boolean;
}

/** All that the answer rests on, so that it can be given for a user that is gone. */
type Request = Omit<Use, 'user'> & { user: { metadata: Name; status?: CommonStatus } };

type SharedUses = Record<string, Consent>;

/** Undefined where the owner has said nothing. */
export function allowedNamespacesOf({ annotations }: Use['shared']): string[] | undefined {
  return annotations?.[ALLOWED_NAMESPACES]?.split(/[\s,]+/).filter(Boolean);
}

/** A cluster-scoped object is the administrator's. */
export function needsConsent({ user, type, shared }: Request): boolean {
  const { namespace } = user.metadata;
  return namespace !== undefined && !(type.namespaced && shared.namespace === namespace);
}

export function consentTo(use: Request): Consent {
  const { user, type, shared, served, home, allowedByDefault } = use;
  const { namespace = '' } = user.metadata;
  if (!needsConsent(use) || namespace === home) return 'Allowed';
  const allowed = allowedNamespacesOf(shared);
  if (allowed) return allowed.includes('*') || allowed.includes(namespace) ? 'Allowed' : 'Refused';
  if (allowedByDefault) return 'Allowed';
  // Once the owner has answered, taking the annotation away must not bring an inherited use back.
  const recorded = user.status?.sharedUses?.[objectKey(type, shared)];
  return (recorded ? recorded === 'Inherited' : served) ? 'Inherited' : 'Refused';
}

export function annotateCommand(type: string, { name, namespace }: Name, namespaces: string[]): string {
  const list = [...new Set(namespaces)].sort().join(',');
  const scope = namespace ? ` -n ${namespace}` : '';
  return `kubectl annotate --overwrite${scope} ${type.toLowerCase()} ${name} ${ALLOWED_NAMESPACES}=${list}`;
}

export function refusalOf({ user, type, shared }: Use): Problem {
  const { namespace = '' } = user.metadata;
  const allowed = allowedNamespacesOf(shared);
  const name = { name: shared.name, namespace: type.namespaced ? shared.namespace : undefined };
  // The command may be pasted into a shell, and the list is another team's text.
  const others = (allowed ?? []).filter((entry) => /^[a-z0-9-]+$/.test(entry));
  // A stack would put its own list back.
  const [home, stack] = (type.namespaced ? undefined : shared.annotations?.[PASSED_ON]?.split('/')) ?? [];
  const command = stack
    ? annotateCommand('authstack', { name: stack, namespace: home }, [...others, namespace])
    : annotateCommand(typeOf(type), name, [...others, namespace]);
  const caution = allowed ? '' : ' The list must also name the namespaces that use it already.';
  return stall(
    'NamespaceNotAllowed',
    `Namespace ${namespace} may not use ${describe(type, name)}.${caution} Its owner can allow it with: ${command}`,
  );
}

const USE = 'use:';

/** The answer travels to the status write among the pass's inputs, so a pass that fails records it too. */
export const inputKeyOf = ({ type, shared }: Use): string => USE + objectKey(type, shared);

export function splitInputs(inputs: Inputs): { versions: Inputs; uses: SharedUses } {
  const parts: { versions: Inputs; uses: SharedUses } = { versions: {}, uses: {} };
  for (const [key, value] of Object.entries(inputs)) {
    if (key.startsWith(USE)) parts.uses[key.slice(USE.length)] = value as Consent;
    else parts.versions[key] = value;
  }
  return parts;
}

/** Answers stay on record. An inherited use ends with the first whole pass that does without it. */
export function sharedUsesAfter(
  recorded: SharedUses | undefined,
  asked: SharedUses,
  state: State,
): SharedUses | undefined {
  const kept = Object.entries(recorded ?? {}).filter(
    ([, consent]) => state !== 'Ready' || consent !== 'Inherited',
  );
  const uses = { ...Object.fromEntries(kept), ...asked };
  return Object.keys(uses).length > 0 ? uses : undefined;
}

export interface UsesOf {
  namespace: string;
  uses: SharedUses;
}

/** For each thing with an inherited use, the list that keeps everyone in who is served today. */
export function annotationsToCommit(users: UsesOf[]): { type: string; name: Name; namespaces: string[] }[] {
  const things = new Map<string, { inherited: boolean; namespaces: Set<string> }>();
  for (const { namespace, uses } of users) {
    for (const [key, consent] of Object.entries(uses)) {
      const thing = things.get(key) ?? { inherited: false, namespaces: new Set() };
      thing.inherited ||= consent === 'Inherited';
      if (consent !== 'Refused') thing.namespaces.add(namespace);
      things.set(key, thing);
    }
  }
  return [...things]
    .filter(([, { inherited }]) => inherited)
    .map(([key, { namespaces }]) => {
      const [type = '', ...path] = key.split('/');
      const [name = '', namespace] = path.reverse();
      return { type, name: { name, namespace }, namespaces: [...namespaces].sort() };
    });
}
