// Reads whether what a resource needs has been deactivated.
import type { Plan } from '../../src/api/plan.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { combine } from '../../src/plan/plan.ts';
import { namesIn } from '../../src/plan/zitadel/references.ts';
import { planParentState, vouchesFor } from '../../src/plan/zitadel/working.ts';
import { projectResource } from './projects.ts';
import type { Session } from './session.ts';

/** A project's owner may not read an organization. */
export async function observeOrganization(session: Session, orgId?: string): Promise<Plan> {
  const org = orgId && session.ownsInstance ? await session.organization(orgId) : undefined;
  return planParentState(`organization ${orgId}`, org?.state);
}

/** The project of the spec, and its organization. With `doubt`, its resource's word is not taken for it. */
export async function observeProject(
  session: Session,
  object: Managed,
  { projectId = '', orgId }: Ids,
  { doubt = false } = {},
): Promise<Plan> {
  const name = namesIn(object).project;
  if (!doubt && vouchesFor(await projectResource(session, name), projectId)) return {};
  const asOwner = async (): Promise<{ state: number } | undefined> =>
    (await session.projects.getProject({ projectId }, { orgId })).project;
  const project = await (session.ownsInstance
    ? session.project(projectId)
    : session.shared(`project ${projectId}`, asOwner));
  return combine(
    planParentState(`project ${name}`, project?.state),
    await observeOrganization(session, orgId),
  );
}
