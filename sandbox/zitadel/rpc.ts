import { authenticate, type Caller } from './authentication.ts';
import { permissionDenied, unauthenticated } from './errors.ts';
import { INSTANCES, ORGS, type Instance } from './model.ts';
import { header, instanceOf, type Visit } from './origin.ts';

/** An authenticated request. */
export interface Call extends Visit {
  instance: Instance;
  caller: Caller;
  /** The x-zitadel-orgid header, else the caller's own organization. */
  orgId: string;
}

interface Codec {
  decode(bytes: Uint8Array): unknown;
  encode(message: never): { finish(): Uint8Array };
  fromPartial(message: never): unknown;
  fromJSON(json: unknown): unknown;
  toJSON(message: never): unknown;
}

interface MethodDefinition {
  name: string;
  requestType: Codec;
  responseType: Codec;
}

interface ServiceDefinition {
  fullName: string;
  methods: Record<string, MethodDefinition>;
}

type Reply<M extends MethodDefinition> = Parameters<M['responseType']['fromPartial']>[0];

export type Handlers<S extends ServiceDefinition> = {
  [Name in keyof S['methods']]?: (
    request: ReturnType<S['methods'][Name]['requestType']['decode']>,
    call: Call,
  ) => Reply<S['methods'][Name]> | Promise<Reply<S['methods'][Name]>>;
};

export interface Method extends MethodDefinition {
  /** `/zitadel.admin.v1.AdminService/GetMyInstance` */
  path: string;
  handle(request: unknown, call: Call): unknown;
}

/** Some of a service's methods. Any number of files may each implement a few. */
export function implement<S extends ServiceDefinition>(service: S, handlers: Handlers<S>): Method[] {
  return Object.entries(handlers).map(([key, handle]) => {
    const definition = service.methods[key] as MethodDefinition;
    return {
      ...definition,
      path: `/${service.fullName}/${definition.name}`,
      handle: handle as Method['handle'],
    };
  });
}

/** Given an ID that it does not know, Zitadel carries on with an empty instance. */
const NO_INSTANCE: Instance = { id: '', createdAt: '', name: '', domains: [], defaultOrgId: '' };

function callOf(visit: Visit, request: unknown): Call {
  const { instanceId } = request as { instanceId?: string };
  const instance = instanceId
    ? (visit.store.rows(INSTANCES).find(({ id }) => id === instanceId) ?? NO_INSTANCE)
    : instanceOf(visit);
  const caller = authenticate(visit);
  // A user's token belongs to an instance. A system API user's does not.
  if (instance === NO_INSTANCE && caller.user) throw unauthenticated('AUTH-7fs1e', 'Errors.Token.Invalid');
  const orgId = header(visit, 'x-zitadel-orgid') || (caller.user?.orgId ?? '');
  if (orgId && !visit.store.rows(ORGS).some(({ id }) => id === orgId)) {
    throw permissionDenied('AUTH-Bs7Ds', "Organisation doesn't exist");
  }
  return { ...visit, instance, caller, orgId };
}

/** Runs a method as one transaction, and gives its complete response. */
export async function invoke(method: Method, request: unknown, visit: Visit): Promise<never> {
  const reply = await visit.store.transact(() => method.handle(request, callOf(visit, request)));
  return method.responseType.fromPartial(reply as never) as never;
}
