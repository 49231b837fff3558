import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { stateToJSON } from '@zitadel/node/dist/api/generated/zitadel/instance.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import { retry } from '../../api/problem.ts';
import { hasReason } from '../kube/errors.ts';
import { hasCode, isGone } from './errors.ts';
import type { Zitadel } from './zitadel.ts';

export interface InstanceFacts {
  id: string;
  name: string;
  version: string;
  state?: string;
}

/** Only the older call tells the state, and only the newer one serves a system API user. */
async function askInstance(zitadel: Zitadel): Promise<InstanceFacts | undefined> {
  try {
    const { instance } = await zitadel.service(AdminServiceDefinition).getMyInstance({});
    return instance && { ...namesOf(instance), state: stateToJSON(instance.state) };
  } catch (error) {
    if (!hasReason(error, 'ZitadelPermissionDenied') && !hasCode(error, Status.UNIMPLEMENTED)) throw error;
    const { instance } = await zitadel.service(InstanceServiceDefinition).getInstance({});
    return instance && namesOf(instance);
  }
}

const namesOf = ({ id, name, version }: Omit<InstanceFacts, 'state'>): InstanceFacts => ({
  id,
  name,
  version,
});

/** The instance that the credentials reach. */
export async function currentInstance(zitadel: Zitadel): Promise<InstanceFacts> {
  const found = await askInstance(zitadel);
  if (found?.id) return found;
  throw retry('ZitadelUnavailable', `${zitadel.endpoint.url} answered without an instance ID.`);
}

/** The given ID or the current one. Given one that it does not know, Zitadel lets a system API user write an empty instance. */
export async function instanceIdAt(zitadel: Zitadel, instanceId?: string): Promise<string> {
  if (!instanceId) return (await currentInstance(zitadel)).id;
  try {
    await zitadel.service(InstanceServiceDefinition).getInstance({ instanceId });
    return instanceId;
  } catch (error) {
    if (!isGone(error) && !hasCode(error, Status.UNAUTHENTICATED)) throw error;
    const { id } = await currentInstance(zitadel);
    if (id === instanceId) throw error;
    const message = `The credentials reach instance ${id} at ${zitadel.endpoint.url}, and no instance ${instanceId}. Correct instanceId or providerConfigRef.`;
    throw retry('InstanceIdMismatch', message);
  }
}
