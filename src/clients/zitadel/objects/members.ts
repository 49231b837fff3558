import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { stall } from '../../../api/problem.ts';
import type { Fields } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import {
  GRANT_MEMBER,
  INSTANCE_MEMBER,
  ORG_MEMBER,
  PROJECT_MEMBER,
} from '../../../api/provider/objects/members.ts';
import { waitInZitadel } from '../../../api/zitadel/waits.ts';
import { requireProject } from '../in-project.ts';
import { listed } from '../paging.ts';
import type { Zitadel, ZitadelCallOptions } from '../zitadel.ts';
import { serve, type Calls, type Served } from './calls.ts';
import { projectGrantOf } from './grants.ts';
import { accountOf, admin, management, oneOrListed, unlessGoneFrom } from './services.ts';

type Member = { orgId?: string; projectId?: string; grantId?: string; userId?: string; roles?: string[] };

/** What Zitadel's methods call the thing that is administered. */
type Level = 'IAM' | 'Org' | 'Project' | 'ProjectGrant';

type Methods = Record<
  `${'add' | 'update' | 'remove'}${Level}Member`,
  (request: Member, options: ZitadelCallOptions) => Promise<unknown>
> &
  Pick<ReturnType<typeof admin>, 'listIAMMembers'> &
  Pick<ReturnType<typeof management>, `list${Exclude<Level, 'IAM'>}Members`>;

const methodsOf = (zitadel: Zitadel, level: Level): Methods =>
  (level === 'IAM' ? admin(zitadel) : management(zitadel)) as unknown as Methods;

/** Whether this is the account's own membership, with no owner's role above it that could give it back. */
async function isLifeline(zitadel: Zitadel, level: Level, { userId, orgId }: Member): Promise<boolean> {
  if (userId !== (await accountOf(zitadel)).userId) return false;
  if (level === 'IAM') return true;
  const held = await listed((query) => zitadel.service(AuthServiceDefinition).listMyMemberships({ query }));
  return !held.some(
    ({ roles, orgId: of }) =>
      roles.includes('IAM_OWNER') || (level !== 'Org' && of === orgId && roles.includes('ORG_OWNER')),
  );
}

const isOwner = (roles: string[] = []): boolean => roles.some((role) => role.endsWith('_OWNER'));

async function requireNoLockOut(zitadel: Zitadel, level: Level, at: Member): Promise<void> {
  if (!(await isLifeline(zitadel, level, at))) return;
  const message = `User ${at.userId} is the account of this resource's ProviderConfig, and would lock itself out. Keep its owner's role, or use another ProviderConfig.`;
  throw stall('WouldLockOut', message);
}

function member(
  kind: ManagedKind<Fields>,
  level: Level,
  parent?: keyof Member,
  requireParent?: Calls<Member>['check'],
): Served {
  const membersOf = (
    zitadel: Zitadel,
    { orgId, projectId, grantId }: Member,
    queries: object[] = [],
  ): Promise<Member[]> =>
    listed((query) =>
      methodsOf(zitadel, level)[`list${level}Members`]({ projectId, grantId, query, queries }, { orgId }),
    );
  const calls: Calls<Member> = {
    // Zitadel has no other read than this list, which trails.
    async get(zitadel, at) {
      const { orgId, projectId, grantId, userId } = at;
      const read = oneOrListed(zitadel, `${level} members of ${orgId} ${projectId} ${grantId}`, {
        one: async () => (await membersOf(zitadel, at, [{ userIdQuery: { userId } }]))[0],
        all: () => membersOf(zitadel, at),
        is: (one) => one.userId === userId,
      });
      const found = await unlessGoneFrom(zitadel, at, read);
      return found && { values: { orgId, projectId, grantId, userId, roles: found.roles } };
    },
    check: async (zitadel, wanted, found) => (found ? undefined : requireParent?.(zitadel, wanted)),
    async create(zitadel, wanted) {
      await methodsOf(zitadel, level)[`add${level}Member`](wanted, wanted);
    },
    async update(zitadel, wanted, { found }) {
      if (isOwner(found.values.roles) && !isOwner(wanted.roles))
        await requireNoLockOut(zitadel, level, wanted);
      await methodsOf(zitadel, level)[`update${level}Member`](wanted, wanted);
    },
    // One whose roles are all taken away is removed too.
    async delete(zitadel, at) {
      await requireNoLockOut(zitadel, level, at);
      await methodsOf(zitadel, level)[`remove${level}Member`](at, at);
    },
    indispensable: async (zitadel, at) =>
      (await isLifeline(zitadel, level, at)) ? 'the account of its ProviderConfig needs it' : undefined,
    list: {
      in: parent,
      async all(zitadel, { orgId, projectId, grantId }) {
        const all = await membersOf(zitadel, { orgId, projectId, grantId });
        return all.map(({ userId }) => ({ orgId, projectId, grantId, userId }));
      },
    },
  };
  return serve(kind, calls as Calls<object>);
}

/** Zitadel would add the member under any organization, and list it only under these two. */
async function requireGrant(zitadel: Zitadel, at: Member): Promise<void> {
  if ((await projectGrantOf(zitadel, at))?.projectId === at.projectId) return;
  const message = `Organization ${at.orgId} neither gave nor has the grant ${at.grantId} of project ${at.projectId}. Correct orgId, projectId or grantId.`;
  throw waitInZitadel('ProjectMissing', message);
}

export const calls: Served[] = [
  member(INSTANCE_MEMBER, 'IAM'),
  member(ORG_MEMBER, 'Org', 'orgId'),
  member(PROJECT_MEMBER, 'Project', 'projectId', requireProject),
  member(GRANT_MEMBER, 'ProjectGrant', 'grantId', requireGrant),
];
