// What the names in a spec stand for, and when they have come to stand for something else.
import { objectKey } from '../../api/fingerprint.ts';
import { waitFor, type Problem } from '../../api/problem.ts';
import { describe, type Name } from '../../api/resource.ts';
import { BIND_TO, PROJECT, type ZitadelKind } from '../../api/zitadel/kinds.ts';
import type { Ids, Managed, Project, Reference } from '../../api/zitadel/schema.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { someOf } from '../plan.ts';
import { bindsTo } from './binding.ts';
import { projectUndeclared } from './project-names.ts';
import { isSameName } from './rename.ts';
import { invalidSpec, planSet } from './steps.ts';

type Named = 'project' | 'organization' | 'grantedOrg' | 'user' | 'app';
type Naming = Partial<Record<`${Named}${'Ref' | 'Id'}` | 'project' | 'userEmail', string>>;

/** The fields by which any kind names other things. */
export const namingOf = ({ spec }: Managed): Naming & { roleKeys?: string[] } => spec as Naming;

/** The resources that a spec names, as `status.references` has them. */
export function namesIn(object: Managed): Record<Exclude<Named, 'grantedOrg'>, string | undefined> {
  const spec = namingOf(object);
  return {
    project: spec.project || spec.projectRef || undefined,
    organization: spec.organizationRef || spec.grantedOrgRef || undefined,
    user: (!spec.userEmail && spec.userRef) || undefined,
    app: spec.appRef || undefined,
  };
}

const MISSING = ['Organization', 'Project', 'MachineUser', 'OIDCApp', 'App', 'Role'].map(
  (noun) => `${noun}Missing`,
);

export const isMissing = ({ reason }: Problem): boolean =>
  MISSING.includes(reason) || reason === 'UserPending';

/** Whether a name is known to lead to no one thing, as against Zitadel's not having said. */
export const isUnresolved = (problem: Problem): boolean =>
  isMissing(problem) ||
  ['Ambiguous', 'OutOfScope', 'InvalidSpec'].includes(problem.reason) ||
  (problem.reason === 'ZitadelRefused' && problem.handling === 'stall');

const LONGEST_NAME = 253;

/** Names go into requests, messages and history. */
export function withinLimit(name: string): string {
  if (name.length <= LONGEST_NAME) return name;
  throw invalidSpec(`A name in the spec has ${name.length} characters. Keep to ${LONGEST_NAME}.`);
}

const ACCESS = [
  ['projectId', 'project'],
  ['grantedOrgId', 'organization'],
  ['userId', 'user'],
  ['appId', 'app'],
] as const;

/** Whether the spec has stopped naming the holder or the project of `held`. `named` lacks what leads nowhere. */
export function namesAnother(object: Managed, held: Ids, named: Ids): boolean {
  const [spec, names, { instanceId, references } = {}] = [namingOf(object), namesIn(object), object.status];
  return ACCESS.some(([field, reference]) => {
    if (!held[field]) return false;
    if (named[field]) return named[field] !== held[field];
    if (!names[reference]) return (field === 'userId' && !!spec.userEmail) || spec[field] !== held[field];
    // A resource that is away, as while it is restored, takes nothing with it. Only an edit does.
    return !!instanceId && names[reference] !== references?.[reference]?.name;
  });
}

/** What Zitadel has under the IDs that are held, and the resources that the spec names. */
interface SeenHolders {
  project?: { name: string };
  organization?: { name: string };
  user?: { username: string; human?: { email?: { email: string; isVerified: boolean } } };
  namedOrganization?: Managed<{ displayName: string }>;
  namedUser?: Managed<{ username: string }>;
}

/** Of `held`, what the spec's names will stand for once their resources have taken it over, or a list has caught up. */
export function stillMeant(object: Managed, held: Ids, seen: SeenHolders): Ids {
  const { email, isVerified } = seen.user?.human?.email ?? {};
  const hasAddress = isVerified && isSameName(email, namingOf(object).userEmail);
  const isUser = hasAddress || isSameName(seen.user?.username, seen.namedUser?.spec.username);
  const isOrganization = isSameName(seen.organization?.name, seen.namedOrganization?.spec.displayName);
  return {
    projectId: isSameName(seen.project?.name, namesIn(object).project) ? held.projectId : undefined,
    grantedOrgId: isOrganization ? held.grantedOrgId : undefined,
    userId: isUser ? held.userId : undefined,
  };
}

interface SeenName {
  /** The resource of that name. */
  resource?: Managed;
  /** The ID of what has that name in Zitadel, where there is no resource. */
  found?: string;
  /** What the name was resolved to before. */
  bound?: Reference;
  instanceId?: string;
}

/** The ID of a resource that a spec names, once it has one here. One that is being deleted serves only `bound`. */
export function idOfResource(kind: ZitadelKind, name: Name, seen: SeenName): string {
  const { resource, instanceId, bound } = seen;
  const { metadata, status = {} } = resource ?? {};
  const id = kind.idField && status[kind.idField];
  const leaving = metadata?.deletionTimestamp && (!bound || bound.id !== id);
  if (id && (status.instanceId ?? instanceId) === instanceId && !leaving) return id;
  const cause = leaving ? 'is being deleted' : 'is not in Zitadel yet. See its conditions';
  const state = metadata ? cause : 'does not exist. Create it, or correct the reference';
  throw waitFor(objectKey(kind, name), `${kind.kind}Missing`, `${describe(kind, name)} ${state}.`);
}

/** `ifGone` is set where the name leads elsewhere, so that only Zitadel can say whether the ID still exists. */
type Resolved = Reference & { ifGone?: Problem };

/**
 * A reference keeps its ID although its name now leads elsewhere, or nowhere. It follows only the resource that it was
 * resolved through, which makes its object again if that is deleted by hand.
 */
export function referenceTo(kind: ZitadelKind, name: string, object: Managed, seen: SeenName): Resolved {
  const { resource, found, bound } = seen;
  const id = found ?? (kind.idField && resource?.status?.[kind.idField]);
  const uid = resource?.metadata.uid;
  const follows = !bound || id === bound.id || (!!uid && uid === bound.uid) || bindsTo(object, id);
  if (!follows) return { ...bound, ifGone: referenceGone(kind, bound, id) };
  if (!found && !resource && kind === PROJECT) throw projectUndeclared(name);
  return { name, id: found ?? idOfResource(kind, { name }, seen), uid };
}

function referenceGone({ kind }: ZitadelKind, bound: Reference, namesake?: string): Problem {
  const remedy = namesake
    ? `To use ${namesake}, which has that name now, annotate this resource with ${BIND_TO}=${namesake}.`
    : 'Correct the reference, or delete this resource.';
  const message = `${kind} ${bound.name} (${bound.id}), to which this resource is bound, is gone. ${remedy}`;
  return waitInZitadel(`${kind}Missing`, message);
}

export function organizationMissing(orgId?: string): Problem {
  const message = `Zitadel has no organization ${orgId}. Create it, or correct the reference.`;
  return waitInZitadel('OrganizationMissing', message);
}

export const boundTo = (name: string, recorded?: Reference): Reference | undefined =>
  recorded?.name === name ? recorded : undefined;

/** Waits for roles that the project lacks. They will come only if its resource lists them. */
export function requireRoles(object: Managed, roles: string[], declared?: Project): void {
  const { add: missing } = planSet(namingOf(object).roleKeys, roles);
  if (missing.length === 0) return;
  const willCome = declared && planSet(missing, declared.spec.roles ?? []).add.length === 0;
  const message = `Project ${namesIn(object).project} has no role ${someOf(missing)}. Add it there, or correct spec.roleKeys.`;
  throw waitInZitadel('RoleMissing', message, willCome ? objectKey(PROJECT, declared.metadata) : undefined);
}
