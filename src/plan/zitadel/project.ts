import type { Plan } from '../../api/plan.ts';
import { stall } from '../../api/problem.ts';
import type { Project } from '../../api/zitadel/schema.ts';
import type { Found, Seen } from './owned.ts';
import { asSet, invalidSpec, planSet, repeatedIn, step, update, withAdded } from './steps.ts';

export type ProjectSettings = {
  name: string;
  projectRoleAssertion: boolean;
  authorizationRequired: boolean;
  projectAccessRequired: boolean;
};

export type FoundProject = Found<ProjectSettings & { roles: string[] }>;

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

export function planProject(project: Project, { parent, found }: Seen<FoundProject>): Plan {
  const [{ metadata, spec, status }, seen] = [project, found?.values];
  if (found && (spec.organizationId || spec.organizationRef) && found.ids.orgId !== parent.orgId) {
    const remedy = 'Name that one again, or declare another Project and move what this one holds to it.';
    const cause = `The project is in organization ${found.ids.orgId}, and Zitadel cannot move it.`;
    throw stall('Immutable', `${cause} ${remedy}`);
  }
  const twin = repeatedIn(asSet(spec.roles).map((role) => role.toLowerCase()));
  if (twin)
    throw invalidSpec(`spec.roles has "${twin}" in two spellings, which Zitadel takes for one. Keep one.`);
  const { add, remove } = planSet(spec.roles, seen?.roles ?? [], status?.roles);
  // Nobody is in a new project, which spares the search for who came first.
  const firstNamespace = !seen && status?.firstNamespace === undefined ? '' : undefined;
  return {
    steps: [
      ...(seen ? update('updateProject', `project ${metadata.name}`, projectSettings(project), seen) : []),
      // Removals go first: keys that differ only in case cannot exist side by side.
      ...remove.map((item) => step('delete', 'removeProjectRole', `role ${item}`, { item })),
      ...add.map((item) => step('create', 'addProjectRole', `role ${item}`, { item })),
    ],
    now: { status: { roles: withAdded(status?.roles, add), firstNamespace } },
    afterwards: { status: { roles: spec.roles ? asSet(spec.roles) : null } },
  };
}
