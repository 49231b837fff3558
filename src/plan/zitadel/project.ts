import { stall } from '../../api/problem.ts';
import type { Project } from '../../api/zitadel/schema.ts';
import { asSet, planSet, step, update, type Plan } from './step.ts';

export interface ProjectSettings {
  name: string;
  projectRoleAssertion: boolean;
  authorizationRequired: boolean;
  projectAccessRequired: boolean;
}

export const projectSettings = ({ metadata, spec }: Project): ProjectSettings => ({
  name: metadata.name,
  projectRoleAssertion: spec.assertRolesOnAuth ?? false,
  authorizationRequired: spec.checkAuthorizationOnAuth ?? false,
  projectAccessRequired: spec.checkAuthorizationOnAuth ?? false,
});

/** The roles that the project has once the spec holds. */
export function rolesAfter({ spec, status }: Project, seen: string[]): string[] {
  const { add, remove } = planSet(spec.roles, seen, status?.roles);
  return [...seen.filter((role) => !remove.includes(role)), ...add];
}

export function planProject(project: Project, seen?: ProjectSettings & { roles: string[] }): Plan {
  const { metadata, spec, status } = project;
  const folded = asSet(spec.roles).map((role) => role.toLowerCase());
  const twin = folded.find((role, at) => folded.indexOf(role) !== at);
  if (twin)
    throw stall(
      'InvalidSpec',
      `spec.roles has "${twin}" in two spellings, which Zitadel takes for one. Keep one.`,
    );
  const { add, remove } = planSet(spec.roles, seen?.roles ?? [], status?.roles);
  return {
    steps: [
      ...(seen ? update('updateProject', `project ${metadata.name}`, projectSettings(project), seen) : []),
      // Removals go first: keys that differ only in case cannot exist side by side.
      ...remove.map((item) => step('removeProjectRole', `role ${item}`, { item })),
      ...add.map((item) => step('addProjectRole', `role ${item}`, { item })),
    ],
    // A later step may fail, and the list may then be taken out of the spec.
    status: {
      ...(add.length > 0 && { roles: asSet([...(status?.roles ?? []), ...add]) }),
      // Nobody is in a new project, which spares the search for who came first.
      ...(!seen && status?.firstNamespace === undefined && { firstNamespace: '' }),
    },
    afterwards: { roles: spec.roles ? asSet(spec.roles) : null },
  };
}
