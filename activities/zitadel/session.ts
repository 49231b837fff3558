import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import type { Org } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import type { Project } from '@zitadel/node/dist/api/generated/zitadel/project/v2/query.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import type { Kind } from '../../src/api/kind.ts';
import type { KubeObject, Resource } from '../../src/api/resource.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import type { Settings } from '../../src/api/zitadel/settings.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { untracked, type TrackedKube } from '../../src/clients/kube/tracking.ts';
import { plansMany, sharedRead } from '../../src/clients/shared-reads.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { isGone, wasRefused } from '../../src/clients/zitadel/errors.ts';
import { ownProjectOfZitadel, projectOf } from '../../src/clients/zitadel/in-project.ts';
import { IGNORE_CASE, organizationOf, present } from '../../src/clients/zitadel/objects/services.ts';
import type { Service, Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { oldestFirst } from '../../src/plan/zitadel/ids.ts';
import { isObjectName } from '../../src/plan/zitadel/layout.ts';
import { idOfResource } from '../../src/plan/zitadel/references.ts';

/** Refuses a kind that the worker's mode does not serve. */
export type Open = (kind?: Kind) => Promise<Session>;
export type Matter = (peer: Managed) => boolean;

export { IGNORE_CASE, present };

/** A credential belongs to one instance for good, so what never changes there is asked once for each. */
const lasting = new WeakMap<Zitadel, Record<string, string>>();

/** Zitadel and the cluster, for the length of one activity. */
export class Session {
  readonly admin: Service<typeof AdminServiceDefinition>;
  readonly apps: Service<typeof ApplicationServiceDefinition>;
  readonly auth: Service<typeof AuthServiceDefinition>;
  readonly management: Service<typeof ManagementServiceDefinition>;
  readonly organizations: Service<typeof OrganizationServiceDefinition>;
  readonly projects: Service<typeof ProjectServiceDefinition>;
  readonly users: Service<typeof UserServiceDefinition>;
  /** Set before any handler runs. */
  instanceId?: string;

  constructor(
    readonly kube: TrackedKube,
    readonly runs: Runs,
    readonly settings: Settings,
    readonly zitadel: Zitadel,
  ) {
    this.admin = zitadel.service(AdminServiceDefinition);
    this.apps = zitadel.service(ApplicationServiceDefinition);
    this.auth = zitadel.service(AuthServiceDefinition);
    this.management = zitadel.service(ManagementServiceDefinition);
    this.organizations = zitadel.service(OrganizationServiceDefinition);
    this.projects = zitadel.service(ProjectServiceDefinition);
    this.users = zitadel.service(UserServiceDefinition);
  }

  get ownsInstance(): boolean {
    return this.settings.mode === 'iam-owner';
  }

  shared<T>(question: string, ask: () => Promise<T>): Promise<T> {
    return sharedRead(`zitadel ${this.zitadel.endpoint.url} ${question}`, ask);
  }

  /** A spec may give a name that no object can have. */
  async named<T extends KubeObject = Managed>(
    type: Resource,
    name = '',
    namespace?: string,
  ): Promise<T | undefined> {
    return isObjectName(name) ? this.kube.get<T>(type, { name, namespace }) : undefined;
  }

  /** A kind's resources. Their changes do not wake the reader. */
  async all<O extends Managed = Managed>(kind: Kind, namespace?: string): Promise<O[]> {
    return (await untracked(() => unlessUnserved(this.kube.list<O>(kind, { namespace })))) ?? [];
  }

  /** The resources of a kind that are not being deleted, oldest first. Only those that `matter` wake the reader. */
  async peers<O extends Managed>(kind: Kind, matter: Matter = () => true): Promise<O[]> {
    const listed = (await this.kube.list<O>(kind, { membersOnly: true })).filter(matter);
    const current = await Promise.all(listed.map(({ metadata }) => this.kube.get<O>(kind, metadata)));
    return oldestFirst(current.flatMap((peer) => (peer && !peer.metadata.deletionTimestamp ? [peer] : [])));
  }

  /** The ID of the resource that a spec names. */
  async idOf(kind: Kind, name: string, namespace?: string): Promise<string> {
    const resource = await this.named(kind, name, namespace);
    return idOfResource(kind, { name, namespace }, { resource, instanceId: this.instanceId });
  }

  async onceForInstance(question: string, ask: () => Promise<string>): Promise<string> {
    const answers = lasting.get(this.zitadel) ?? {};
    lasting.set(this.zitadel, answers);
    return (answers[question] ??= await this.shared(question, ask));
  }

  /** One object: by a read that does not trail or, in a sweep, out of a list that is fetched once. */
  lookUp<T>(
    [list, id]: [list: string, id?: string],
    how: { parent?: Ids; one(): Promise<T | undefined>; all(): Promise<T[]>; is(item: T): boolean },
  ): Promise<T | undefined> {
    const read = plansMany()
      ? this.shared(list, how.all).then((items) => items.find(how.is))
      : this.shared(`${list}: ${id}`, how.one);
    return this.unlessGone(read, how.parent);
  }

  /**
   * Undefined only if the object, or what it belongs to, is known to be gone. Under a deleted parent
   * Zitadel refuses in several ways, which also mean real refusals.
   */
  async unlessGone<T>(call: Promise<T>, parent: Ids = {}): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      if (isGone(error) || (wasRefused(error) && (await this.isGone(parent)))) return undefined;
      throw error;
    }
  }

  /** An account that owns one project cannot tell a deleted parent from a lost role, so for it nothing is. */
  async isGone({ orgId, projectId }: Ids): Promise<boolean> {
    if (!this.ownsInstance) return false;
    if (projectId) return !(await this.project(projectId));
    return orgId !== undefined && !(await this.organization(orgId));
  }

  organization(id: string): Promise<Org | undefined> {
    return this.shared(`organization ${id}`, () => organizationOf(this.zitadel, id));
  }

  /** A project can outlive its organization in Zitadel's reads, but is of no use then. */
  project(projectId: string): Promise<Project | undefined> {
    return this.shared(`project ${projectId}`, async () => {
      const project = await projectOf(this.zitadel, projectId);
      return project && (await this.organization(project.organizationId)) && project;
    });
  }

  /** The account that the worker acts as. */
  self(): Promise<Ids> {
    return this.shared('self', async () => {
      const { user } = await this.auth.getMyUser({});
      return { userId: user?.id, orgId: user?.details?.resourceOwner };
    });
  }

  defaultOrganization(): Promise<string | undefined> {
    return this.shared('default', async () => (await this.admin.getDefaultOrg({})).org?.id);
  }

  ownProjectOfZitadel(): Promise<string> {
    return this.onceForInstance('iam', () => ownProjectOfZitadel(this.zitadel));
  }
}
