import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ApplicationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/application/v2/application_service.js';
import { AuthServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/auth.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { OrganizationServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/org/v2/org_service.js';
import { OrgState, type Org } from '@zitadel/node/dist/api/generated/zitadel/org.js';
import type { Project } from '@zitadel/node/dist/api/generated/zitadel/project/v2/query.js';
import { ProjectServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/project/v2/project_service.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { retry } from '../../src/api/problem.ts';
import type { Ids } from '../../src/api/zitadel/schema.ts';
import type { Settings } from '../../src/api/zitadel/settings.ts';
import type { TrackedKube } from '../../src/clients/kube/tracking.ts';
import type { Runs } from '../../src/clients/temporal/runs.ts';
import { isGone, wasRefused } from '../../src/clients/zitadel/errors.ts';
import type { Service, Zitadel } from '../../src/clients/zitadel/zitadel.ts';

export interface Surroundings {
  kube: TrackedKube;
  runs: Runs;
  settings: Settings;
  cluster: string;
}

/** Zitadel's EQUALS_IGNORE_CASE. Its names are unique whatever their case. */
export const IGNORE_CASE = 1;

/** For a field that protobuf makes optional and Zitadel always sends. */
export function present<T>(field: T | undefined): T {
  if (field === undefined) throw retry('ZitadelUnavailable', 'Zitadel sent an incomplete reply.');
  return field;
}

/** A credential belongs to one instance for good, so what never changes there is asked once for each. */
const lasting = new WeakMap<Zitadel, Record<string, string>>();

/** Zitadel and the cluster, for the length of one activity. */
export class Session implements Surroundings {
  readonly kube: TrackedKube;
  readonly runs: Runs;
  readonly settings: Settings;
  readonly cluster: string;
  readonly admin: Service<typeof AdminServiceDefinition>;
  readonly apps: Service<typeof ApplicationServiceDefinition>;
  readonly auth: Service<typeof AuthServiceDefinition>;
  readonly management: Service<typeof ManagementServiceDefinition>;
  readonly organizations: Service<typeof OrganizationServiceDefinition>;
  readonly projects: Service<typeof ProjectServiceDefinition>;
  readonly users: Service<typeof UserServiceDefinition>;
  /** Set before any handler runs. */
  instanceId?: string;
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    { kube, runs, settings, cluster }: Surroundings,
    readonly zitadel: Zitadel,
    /** In a sweep, one list answers for all of a project's objects. */
    readonly bulk = false,
  ) {
    this.kube = kube;
    this.runs = runs;
    this.settings = settings;
    this.cluster = cluster;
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

  once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    if (!this.answers.has(question)) this.answers.set(question, ask());
    return this.answers.get(question) as Promise<T>;
  }

  async onceForInstance(question: string, ask: () => Promise<string>): Promise<string> {
    const answers = lasting.get(this.zitadel) ?? {};
    lasting.set(this.zitadel, answers);
    return (answers[question] ??= await this.once(question, ask));
  }

  /** One object: by a read that does not trail or, in a sweep, out of a list that is fetched once. */
  async lookUp<T>(how: {
    parent?: Ids;
    one(): Promise<T | undefined>;
    list: [key: string, fetch: () => Promise<T[]>];
    is(item: T): boolean;
  }): Promise<T | undefined> {
    const listed = async (): Promise<T | undefined> => (await this.once(...how.list)).find(how.is);
    return this.unlessGone(this.bulk ? listed() : how.one(), how.parent);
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

  /** This read does not trail, as the list of organizations does, but it also finds deleted ones. */
  organization(id: string): Promise<Org | undefined> {
    return this.once(`organization ${id}`, async () => {
      const org = (await this.unlessGone(this.admin.getOrgByID({ id })))?.org;
      return org?.state === OrgState.ORG_STATE_ACTIVE || org?.state === OrgState.ORG_STATE_INACTIVE
        ? org
        : undefined;
    });
  }

  /** A project can outlive its organization in Zitadel's reads, but is of no use then. */
  project(projectId: string): Promise<Project | undefined> {
    return this.once(`project ${projectId}`, async () => {
      const project = (await this.unlessGone(this.projects.getProject({ projectId })))?.project;
      return project && (await this.organization(project.organizationId)) && project;
    });
  }

  /** The account that the worker acts as. */
  self(): Promise<Ids> {
    return this.once('self', async () => {
      const { user } = await this.auth.getMyUser({});
      return { userId: user?.id, orgId: user?.details?.resourceOwner };
    });
  }

  defaultOrganization(): Promise<string | undefined> {
    return this.once('default', async () => (await this.admin.getDefaultOrg({})).org?.id);
  }

  /** The project that holds Zitadel's own console and APIs. */
  ownProjectOfZitadel(): Promise<string> {
    return this.onceForInstance('iam', async () => (await this.management.getIAM({})).iamProjectId);
  }
}
