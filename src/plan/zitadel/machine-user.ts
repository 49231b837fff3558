import type { Ids, MachineUser } from '../../api/zitadel/schema.ts';
import { TOKEN_TYPE } from './oidc-app.ts';
import { step, update, type Plan, type Step } from './step.ts';

export interface MachineSettings {
  name: string;
  description: string;
  accessTokenType: number;
}

export const machineSettings = ({ spec }: MachineUser): MachineSettings => ({
  name: spec.name,
  description: spec.description ?? '',
  accessTokenType: TOKEN_TYPE[spec.accessTokenType ?? 'bearer'],
});

export function planMachineUser(user: MachineUser, seen: MachineSettings & { username: string }): Step[] {
  const username = user.spec.username.trim();
  return [
    ...update('renameMachineUser', `machine user ${seen.username}`, { username }, seen),
    ...update('updateMachineUser', `machine user ${username}`, machineSettings(user), seen),
  ];
}

export interface Ownership {
  project: Ids;
  held: boolean;
}

/** `earlier` is the project that spec.projectRef named before. `found`: the role was there, and is not ours to revoke. */
export function planProjectOwner(wanted?: Ownership & { found?: boolean }, earlier?: Ownership): Plan {
  const of = (name: string, { project }: Ownership): Step =>
    step(name, `PROJECT_OWNER of project ${project.projectId}`, { ids: project });
  return {
    steps: [
      ...(earlier?.held ? [of('revokeProjectOwner', earlier)] : []),
      ...(wanted && !wanted.held ? [of('grantProjectOwner', wanted)] : []),
    ],
    afterwards: { ownedProjectId: wanted && !wanted.found ? wanted.project.projectId : null },
  };
}
