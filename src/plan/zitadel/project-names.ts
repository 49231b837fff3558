// Which project a name stands for.
import { objectKey } from '../../api/fingerprint.ts';
import { stall, type Problem } from '../../api/problem.ts';
import { PROJECT } from '../../api/zitadel/kinds.ts';
import type { Managed, Reference } from '../../api/zitadel/schema.ts';
import type { Settings } from '../../api/zitadel/settings.ts';
import { waitInZitadel } from '../../api/zitadel/waits.ts';
import { isInherited } from './binding.ts';

export type InProject = Record<'projectId' | 'orgId', string>;

export function projectMissing(project?: string): Problem {
  const cause = `Zitadel has no project ${project} that the worker's account can see.`;
  return waitInZitadel('ProjectMissing', `${cause} Create it, or correct the reference.`);
}

export function projectUndeclared(name: string): Problem {
  const message = `There is no Project resource ${name}, and no project of that name in Zitadel's default organization. Apply the Project, or name the project by its ID.`;
  return waitInZitadel('ProjectMissing', message, objectKey(PROJECT, { name }));
}

export function outOfScope({ project }: Settings, what: string): Problem {
  const cause = `In project-owner mode the worker serves only project ${project}, and not ${what}.`;
  return stall('OutOfScope', `${cause} Use a worker in iam-owner mode.`);
}

export function theOnly(name: string, candidates: (InProject | undefined)[]): InProject | undefined {
  const projects = candidates.filter(Boolean);
  if (projects.length < 2) return projects[0];
  const message = `${projects.length} organizations have a project named ${name}. Rename the others, or add a Project resource that says which is meant.`;
  throw waitInZitadel('Ambiguous', message);
}

/**
 * Any organization can take a name, and the resource may be yet to come, so a name counts only in the default one,
 * unless the replaced operator has resolved it before.
 */
export const meantBy = (object: Managed, namesakes: InProject[], defaultOrgId?: string): InProject[] =>
  namesakes.filter(({ orgId }) => orgId === defaultOrgId || (isInherited(object) && !object.status?.userId));

/** The project of a status that has no record of what its name was resolved to. */
export const unrecordedProject = ({ status = {} }: Managed): string | undefined =>
  status.references?.project ? undefined : (status.ownedProjectId ?? status.projectId);

/** Such a status binds a name that the project has in Zitadel, or any name once the project is gone. */
export const boundById = (name: string, id: string, known = name): Reference | undefined =>
  id === name || known.toLowerCase() === name.toLowerCase() ? { name, id } : undefined;
