import { objectKey } from '../../api/fingerprint.ts';
import { ALLOWED_NAMESPACES, type Kind } from '../../api/kind.ts';
import type { Step } from '../../api/plan.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { describe } from '../../api/resource.ts';
import { PROJECT } from '../../api/zitadel/kinds.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { allowedNamespacesOf, consentTo, refusalOf, type Use } from '../consent.ts';
import { clusterStep } from './steps.ts';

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

export interface ProjectFacts {
  /** The resource has something in this very project. */
  served: boolean;
  trusted: boolean;
  /** The project has a resource, and is not Zitadel's own. */
  claimable: boolean;
  first?: string;
}

/** Without an annotation, a project is for its first namespace, or for trusted ones if it can have none. */
export function projectUse(user: Managed, shared: Use['shared'], facts: ProjectFacts): Use {
  const { served, trusted, claimable, first } = facts;
  // What was served before anyone was first is inherited, so it goes on whoever comes to be.
  const isFirst = first ? first === user.metadata.namespace : !served;
  return {
    // An inherited use is known by the project's name, which must not carry it over to another project.
    user: served ? user : { ...user, status: { ...user.status, sharedUses: undefined } },
    type: PROJECT,
    shared,
    served,
    allowedByDefault: claimable ? isFirst || (trusted && served) : trusted,
  };
}

export interface SeenProject extends Omit<ProjectFacts, 'claimable'> {
  /** As the spec has it. */
  name: string;
  declared?: Managed;
  /** Its owner could redirect the console's sign-ins, and so get an administrator's token. */
  isZitadels: boolean;
  /** The resource gives access, in a worker that serves more than one project. */
  givesAccess: boolean;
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
  const { name, declared, isZitadels, givesAccess, served, first } = seen;
  const claimable = declared !== undefined && !isZitadels;
  const use = projectUse(object, declared?.metadata ?? { name }, { ...seen, claimable });
  const [consent, needed] = [consentTo(use), isZitadels || givesAccess];
  const refused = needed && consent === 'Refused';
  // A refusal is recorded only against a use, or it would end one that is handed to this resource later.
  const verdict = { use, refused, recorded: needed && (served || !refused), claims: [] };
  // A namespace that the list leaves out may add an app, but does not become the first by that.
  const mayBeFirst = !allowedNamespacesOf(use.shared) || consent === 'Allowed';
  const firstNamespace = first ?? (mayBeFirst ? object.metadata.namespace : undefined);
  if (refused || !claimable || !firstNamespace || declared.status?.firstNamespace) return verdict;

  const target = `${describe(PROJECT, declared.metadata)} for namespace ${firstNamespace}`;
  const args = { item: declared.metadata.name, status: { firstNamespace } };
  const claim = clusterStep('update', `claimProjectFor${kind.kind}`, target, args);
  return { ...verdict, claims: [{ ...claim, summary: `Claim ${target}` }] };
}

/** `users` are the resources in the project. A first list replaces the default, so it must name all who give access. */
export function refusalIn(
  { name, declared, isZitadels, first }: SeenProject,
  use: Use,
  users: Managed[],
): Problem {
  const { namespace } = use.user.metadata;
  if (!declared) {
    const remedy = `Declare it as a Project${isZitadels ? ` with ${ALLOWED_NAMESPACES}=${namespace}` : ''}, or add ${namespace} to --trusted-namespaces.`;
    const cause = isZitadels ? "is Zitadel's own" : 'has no Project resource';
    return wait(
      'NotTrusted',
      `Project ${name} ${cause}, so namespace ${namespace} may not use it. ${remedy}`,
    );
  }
  if (allowedNamespacesOf(use.shared)) return refusalOf(use);
  const giving = users.filter(({ status }) => !(status?.pending ?? status)?.appId);
  const list = [isZitadels ? undefined : first, ...giving.map(({ metadata }) => metadata.namespace)].join();
  return refusalOf({
    ...use,
    shared: { name: use.shared.name, annotations: { [ALLOWED_NAMESPACES]: list } },
  });
}
