import type { App } from '@zitadel/node/dist/api/generated/zitadel/app.js';
import type { Ids } from '../../src/api/zitadel/schema.ts';
import { allPages } from '../../src/clients/zitadel/paging.ts';
import type { Session } from './session.ts';

export function appOf(session: Session, { orgId, projectId, appId }: Ids): Promise<App | undefined> {
  const { management } = session;
  return session.lookUp({
    parent: { orgId, projectId },
    one: async () => (await management.getAppByID({ projectId, appId }, { orgId })).app,
    list: [
      `apps of ${projectId}`,
      () => allPages(async (query) => (await management.listApps({ projectId, query }, { orgId })).result),
    ],
    is: ({ id }) => id === appId,
  });
}
