import { objectKey } from '../../api/fingerprint.ts';
import { PROJECT } from '../../api/zitadel/kinds.ts';
import type { Managed, StatusPatch } from '../../api/zitadel/schema.ts';
import type { Use } from '../consent.ts';
import { idsIn } from './ownership.ts';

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

/** What is no longer true of a resource once its object has been taken away. */
export function vacated({ status }: Managed): StatusPatch {
  const fields = [
    ...Object.keys(idsIn(status)),
    'origin',
    'added',
    'pending',
    'clientId',
    'servedGeneration',
  ];
  return Object.fromEntries(fields.map((field) => [field, null]));
}
