import { stateToJSON } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance.js';
import { InstanceServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/instance/v2/instance_service.js';
import { canonical } from '../../src/api/fingerprint.ts';
import type { Ref } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import { EXTERNAL_NAME, INSTANCE } from '../../src/api/provider/kinds.ts';
import type { Instance } from '../../src/api/provider/schema.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import type { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import type { InstanceObservation } from '../../src/plan/provider/instance.ts';
import { driftOfEach, load, type DriftCheck } from '../core/module.ts';
import type { Connector } from './connection.ts';

export type InstanceReads = { observeInstance(ref: Ref): Promise<InstanceObservation> };

/** The instance that the credentials reach. */
export async function currentInstance(zitadel: Zitadel): Promise<InstanceObservation['found']> {
  const { instance } = await zitadel.service(InstanceServiceDefinition).getInstance({});
  if (!instance?.id)
    throw retry('ZitadelUnavailable', `${zitadel.endpoint.url} answered without an instance ID.`);
  return {
    id: instance.id,
    name: instance.name,
    version: instance.version,
    state: stateToJSON(instance.state),
  };
}

export function instanceActivities(
  kube: Kube,
  connector: Connector,
): { reads: InstanceReads; drift: DriftCheck } {
  const look = async (instance: Instance): ReturnType<typeof currentInstance> =>
    currentInstance(await connector.connect(instance));

  return {
    reads: {
      async observeInstance(ref) {
        const instance = await load<Instance>(kube, INSTANCE, ref);
        const bound = [instance.metadata.annotations?.[EXTERNAL_NAME], instance.status?.atProvider?.id];
        return { found: await look(instance), boundIds: bound.filter((id): id is string => Boolean(id)) };
      },
    },
    drift: driftOfEach<Instance>(
      INSTANCE,
      async (instance) => canonical(await look(instance)) !== canonical(instance.status?.atProvider),
    ),
  };
}
