// What a namespace may use of what others made.
import { objectKey } from '../../api/fingerprint.ts';
import { ALLOWED_NAMESPACES, type Kind } from '../../api/kind.ts';
import type { Step } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { PROJECT } from '../../api/zitadel/kinds.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import type { Settings } from '../../api/zitadel/settings.ts';
import { allowedNamespacesOf, consentTo, refusalOf, type Use } from '../consent.ts';
import { holderIn } from './ids.ts';
import { clusterStep } from './steps.ts';

export const isTrusted = ({ trustedNamespaces }: Settings, { metadata }: Managed): boolean =>
  trustedNamespaces.includes(metadata.namespace ?? '');

const untrusted = (cause: string, remedy: string, namespace?: string): Problem =>
  wait('NotTrusted', `${cause} ${remedy}, or add ${namespace} to --trusted-namespaces.`);

export function notTrusted({ metadata: { namespace } }: Managed, what: string): Problem {
  const cause = `Namespace ${namespace} did not make ${what}, so it may not take it over or get its credentials.`;
  return untrusted(cause, 'Name another', namespace);
}

/** Whether one of a namespace's resources made, or inherited, the user or app with this ID. */
export const isMadeByAny = (makers: Managed[], id?: string): boolean =>
  makers.some(({ status }) => status?.origin && status.origin !== 'Adopted' && holderIn(status) === id);

/** The project in which a resource has, or may have after a lost reply, its app, grant, membership or ownership. */
export const heldProject = ({ status = {} }: Managed): string | undefined =>
  status.ownedProjectId ?? status.pending?.projectId ?? (status.origin && status.projectId);

/**
 * Of the resources in a project, oldest first. One that was let in before, as by an earlier Project resource,
 * goes before an older app, which anyone may add.
 */
export function firstAmong(served: Managed[], project: string): string | undefined {
  const key = objectKey(PROJECT, { name: project });
  const wasLetIn = ({ status }: Managed): boolean =>
    (status?.sharedUses?.[key] ?? 'Inherited') !== 'Inherited';
  return (served.find(wasLetIn) ?? served[0])?.metadata.namespace;
}

export interface SeenProject {
  /** As the spec has it. */
  name: string;
  declared?: Managed;
  /** The resource has something in this very project. */
  served: boolean;
  trusted: boolean;
  first?: string;
  /** Its owner could redirect the console's sign-ins, and so get an administrator's token. */
  isZitadels: boolean;
  /** The resource gives access, in a worker that serves more than one project. */
  givesAccess: boolean;
}

/** Without an annotation, a project is for its first namespace, or for trusted ones if it can have none. */
export function projectUse(user: Managed, seen: SeenProject): Use {
  const { name, declared, isZitadels, served, trusted, first } = seen;
  // What was served before anyone was first is inherited, so it goes on whoever comes to be.
  const isFirst = first ? first === user.metadata.namespace : !served;
  return {
    // An inherited use is known by the project's name, which must not carry it over to another project.
    user: served ? user : { ...user, status: { ...user.status, sharedUses: undefined } },
    type: PROJECT,
    shared: declared?.metadata ?? { name },
    served,
    allowedByDefault: declared && !isZitadels ? isFirst || (trusted && served) : trusted,
  };
}

export interface Verdict {
  use: Use;
  /** The answer is to be kept in the resource's status. */
  recorded: boolean;
  refused: boolean;
  /** For a project that has no first namespace on record yet. */
  claims: Step[];
}

export function verdictOn(kind: Kind, object: Managed, seen: SeenProject): Verdict {
  const { declared, isZitadels, givesAccess, served, first } = seen;
  const use = projectUse(object, seen);
  const [consent, needed] = [consentTo(use), isZitadels || givesAccess];
  const refused = needed && consent === 'Refused';
  // A refusal is recorded only against a use, or it would end one that is handed to this resource later.
  const verdict = { use, refused, recorded: needed && (served || !refused), claims: [] };
  // A namespace that the list leaves out may add an app, but does not become the first by that.
  const mayBeFirst = !allowedNamespacesOf(use.shared) || consent === 'Allowed';
  const firstNamespace = first ?? (mayBeFirst ? object.metadata.namespace : undefined);
  if (refused || !declared || isZitadels || !firstNamespace || declared.status?.firstNamespace)
    return verdict;

  const target = `${describe(PROJECT, declared.metadata)} for namespace ${firstNamespace}`;
  const args = { item: declared.metadata.name, status: { firstNamespace } };
  const claim = clusterStep('update', `claimProjectFor${kind.kind}`, target, args);
  return { ...verdict, claims: [{ ...claim, summary: `Claim ${target}` }] };
}

/** `users` are the resources in the project. A first list replaces the default, so it must name all who give access. */
export function refusalIn(seen: SeenProject, use: Use, users: Managed[]): Problem {
  const { name, declared, isZitadels, first } = seen;
  const { namespace } = use.user.metadata;
  if (!declared) {
    const remedy = `Declare it as a Project${isZitadels ? ` with ${ALLOWED_NAMESPACES}=${namespace}` : ''}`;
    const cause = isZitadels ? "is Zitadel's own" : 'has no Project resource';
    return untrusted(
      `Project ${name} ${cause}, so namespace ${namespace} may not use it.`,
      remedy,
      namespace,
    );
  }
  if (allowedNamespacesOf(use.shared)) return refusalOf(use);
  const giving = users.filter(({ status }) => !(status?.pending ?? status)?.appId);
  const list = [isZitadels ? undefined : first, ...giving.map(({ metadata }) => metadata.namespace)].join();
  const shared = { name: use.shared.name, annotations: { [ALLOWED_NAMESPACES]: list } };
  return refusalOf({ ...use, shared });
}
