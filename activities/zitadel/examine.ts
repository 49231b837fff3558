import { messageOf } from '../../src/api/problem.ts';
import { listed } from '../../src/clients/zitadel/paging.ts';
import { error as failed, ok, warning, type Finding } from '../core/finding.ts';
import { instanceIdOf } from './instance.ts';
import { workersProject } from './projects.ts';
import type { Open, Session } from './session.ts';

async function examineRole(session: Session): Promise<Finding> {
  const memberships = await listed((query) => session.auth.listMyMemberships({ query }));
  const ownsInstance = memberships.some(({ roles }) => roles.includes('IAM_OWNER'));
  const { project = '' } = session.settings;
  if (session.ownsInstance) {
    return ownsInstance
      ? ok('The account has the role IAM_OWNER.')
      : failed('The account lacks the role IAM_OWNER. Grant it, or use --mode project-owner.');
  }
  const { projectId } = await workersProject(session);
  if (ownsInstance)
    return warning(`The account has the role IAM_OWNER. PROJECT_OWNER of project ${project} is enough.`);
  return memberships.some((held) => held.projectId === projectId && held.roles.includes('PROJECT_OWNER'))
    ? ok(`The account owns project ${project}.`)
    : failed(`The account lacks the role PROJECT_OWNER in project ${project}. Grant it.`);
}

export async function examine(open: Open): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    const session = await open();
    const { userId } = await session.self();
    findings.push(ok(`Zitadel at ${session.zitadel.endpoint.url} accepts the worker as user ${userId}.`));
    const role = await examineRole(session);
    findings.push(role);
    if (role.level !== 'error') findings.push(ok(`Its instance ID is ${await instanceIdOf(session)}.`));
  } catch (error) {
    findings.push(failed(messageOf(error)));
  }
  return findings;
}
