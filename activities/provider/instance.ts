import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { stateToJSON } from '@zitadel/node/dist/api/generated/zitadel/instance.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { Status } from 'nice-grpc';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, INSTANCE } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { hasCode, isGone } from '../../src/clients/zitadel/errors.ts';
import type { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { requireBoundId, type InstanceObservation } from '../../src/plan/provider/instance.ts';
import { driftOfEach, load, type DriftCheck, type Preview } from '../core/module.ts';
import type { Connector } from './connection.ts';

export type InstanceReads = { observeInstance(ref: Ref): Promise<InstanceObservation> };

type Found = InstanceObservation['found'];

/** Only the older call tells the state, and only the newer one serves a system API user. */
async function askInstance(zitadel: Zitadel): Promise<Found | undefined> {
  try {
    const { instance } = await zitadel.service(AdminServiceDefinition).getMyInstance({});
    return instance && { ...namesOf(instance), state: stateToJSON(instance.state) };
  } catch (error) {
    if (!hasReason(error, 'ZitadelPermissionDenied') && !hasCode(error, Status.UNIMPLEMENTED)) throw error;
    const { instance } = await zitadel.service(InstanceServiceDefinition).getInstance({});
    return instance && namesOf(instance);
  }
}

const namesOf = ({ id, name, version }: Omit<Found, 'state'>): Found => ({ id, name, version });

/** The instance that the credentials reach. */
export async function currentInstance(zitadel: Zitadel): Promise<Found> {
  const found = await askInstance(zitadel);
  if (found?.id) return found;
  throw retry('ZitadelUnavailable', `${zitadel.endpoint.url} answered without an instance ID.`);
}

/** Given an ID that it does not know, Zitadel lets a system API user read and write an empty instance. */
export async function requireInstance(zitadel: Zitadel, instanceId: string): Promise<void> {
  try {
    await zitadel.service(InstanceServiceDefinition).getInstance({ instanceId });
  } catch (error) {
    if (!isGone(error) && !hasCode(error, Status.UNAUTHENTICATED)) throw error;
    const { id } = await currentInstance(zitadel);
    if (id === instanceId) throw error;
    throw retry(
      'InstanceIdMismatch',
      `The credentials reach instance ${id} at ${zitadel.endpoint.url}, and no instance ${instanceId}. Correct instanceId or providerConfigRef.`,
    );
  }
}

export function instanceActivities(
  kube: Kube,
  connector: Connector,
): { reads: InstanceReads; drift: DriftCheck; preview: Preview } {
  async function observe(instance: Instance): Promise<InstanceObservation> {
    await connector.requireLiveConfig(instance);
    const bound = [instance.metadata.annotations?.[EXTERNAL_NAME], instance.status?.atProvider?.id];
    return {
      found: await currentInstance(await connector.connect(instance)),
      boundIds: bound.filter((id): id is string => Boolean(id)),
    };
  }

  return {
    reads: { observeInstance: async (ref) => observe(await load(kube, INSTANCE, ref)) },
    drift: driftOfEach<Instance>(
      INSTANCE,
      async (instance) =>
        canonical((await observe(instance)).found) !== canonical(instance.status?.atProvider),
    ),
    preview: {
      kind: INSTANCE,
      async changes(instance) {
        if (!instance.metadata.deletionTimestamp) requireBoundId(await observe(instance as Instance));
        return [];
      },
    },
  };
}
