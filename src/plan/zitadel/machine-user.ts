import type { Plan } from '../../api/plan.ts';
import type { Ids, MachineUser } from '../../api/zitadel/schema.ts';
import { PROJECT_OWNER } from './access.ts';
import { TOKEN_TYPE } from './oidc-app.ts';
import type { Found } from './owned.ts';
import { revoking, step } from './steps.ts';

export type MachineSettings = { name: string; description: string; accessTokenType: number };
export type FoundMachine = Found<MachineSettings & { username: string }>;

export const machineSettings = ({ spec }: MachineUser): MachineSettings => ({
  name: spec.name,
  description: spec.description ?? '',
  accessTokenType: TOKEN_TYPE[spec.accessTokenType ?? 'bearer'],
});

/** A user's administrator roles in a project. */
export interface Membership {
  ids: Ids;
  roles: string[];
}

const ownershipOf = ({ projectId }: Ids): string => `${PROJECT_OWNER} of project ${projectId}`;

/** A role that a found user had already is not recorded, and so is never revoked. */
export function planProjectOwner(user: MachineUser, { ids, roles }: Membership, isOwn: boolean): Plan {
  const held = roles.includes(PROJECT_OWNER);
  const found = held && !isOwn && user.status?.ownedProjectId !== ids.projectId;
  return {
    steps: held ? [] : [step('create', 'grantProjectOwner', ownershipOf(ids), { ids })],
    afterwards: { status: { ownedProjectId: found ? null : ids.projectId } },
  };
}

/** Without a membership, the project is gone. */
export function planEndOfOwnership(recorded?: Membership): Plan {
  const { ids = {}, roles = [] } = recorded ?? {};
  const revoke = revoking(step('delete', 'revokeProjectOwner', ownershipOf(ids), { ids }));
  return {
    steps: roles.includes(PROJECT_OWNER) ? [revoke] : [],
    afterwards: { status: { ownedProjectId: null } },
  };
}
