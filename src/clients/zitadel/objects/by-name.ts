// Calls in JSON, for tables of kinds whose calls differ only in their names.
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import type { CompatServiceDefinition } from 'nice-grpc';
import type { Values } from '../../../api/provider/fields.ts';
import type { Zitadel, ZitadelCallOptions } from '../zitadel.ts';
import type { MessageType } from './messages.ts';

interface Definition {
  methods: Record<string, { requestType: MessageType<unknown>; responseType: MessageType<unknown> }>;
}

type Client = Record<string, (request: unknown, options: ZitadelCallOptions) => Promise<unknown>>;

/** The request takes what it has a field for, and the reply leaves out what is empty. */
export type ByName<Method> = (
  zitadel: Zitadel,
  method: Method,
  json?: object,
  orgId?: string,
) => Promise<Values>;

export const byName =
  <D extends Definition & CompatServiceDefinition>(definition: D): ByName<keyof D['methods'] & string> =>
  async (zitadel, method, json = {}, orgId = undefined) => {
    const { requestType, responseType } = definition.methods[method] as Definition['methods'][string];
    const call = (zitadel.service(definition) as Client)[method] as Client[string];
    return responseType.toJSON(await call(requestType.fromJSON(json), { orgId })) as Values;
  };

export const inInstance = byName(AdminServiceDefinition);
export const inOrganization = byName(ManagementServiceDefinition);

type Shared = Parameters<typeof inInstance>[1] & Parameters<typeof inOrganization>[1];

/** A call that has the same name for an organization and, without one, for the instance. */
export const inEither: ByName<Shared> = (zitadel, method, json, orgId) =>
  (orgId ? inOrganization : inInstance)(zitadel, method, json, orgId);
