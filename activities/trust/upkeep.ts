import PQueue from 'p-queue';
import { hasFinalizer, isRemoving, type Ref } from '../../src/api/kind.ts';
import { pathOf } from '../../src/api/resource.ts';
import {
  CONTROL_PLANE,
  OWNER_UID,
  idOf,
  ownerOf,
  prefixOf,
  type ControlPlane,
} from '../../src/api/trust/kinds.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import type { Contents } from '../../src/clients/trust/backend.ts';
import { probeIssuer } from '../../src/clients/trust/issuer.ts';
import { standingOf } from '../../src/clients/trust/registrar.ts';
import { isEstablished, renewalCause } from '../../src/plan/trust/standing.ts';
import type { Change, DriftCheck, Preview } from '../core/module.ts';
import { basisOf, prefixFieldOf } from './control-plane.ts';
import { withdrawOrphans } from './owners.ts';
import type { Services } from './services.ts';

const PROBES_AT_ONCE = 32;

export type UpkeepEffects = {
  /** For the record of an earlier ControlPlane of this name, whose finalizer was removed by force. */
  withdrawNamesakes(ref: Ref): Promise<void>;
};

/** Left to the sweep, so that the API server has long finished with every file that named a copy. */
async function removeUnusedCopies({ registrar }: Services): Promise<void> {
  const { backend } = registrar;
  // Read first, so that no copy is newer than the records.
  const copies = (await backend.read()).mirroring?.copies;
  if (!copies) return;
  const [records, { ours, hash }, reloads] = await Promise.all([
    registrar.records(),
    backend.read(),
    backend.reloads(),
  ]);
  if (reloads && reloads.hash !== hash) return;
  const asked = records.map(({ metadata, spec }): [string, string] => [metadata.name, spec.issuerURL]);
  await copies.keepOnly([...ours, ...asked]);
}

/** A grant removes its own AccessRequest, unless that step failed or its run was lost. */
async function releaseLeftRequests({ kube, platform, hasOpenRun }: Services): Promise<void> {
  if (!platform) return;
  await platform.releaseExpired();
  const owners = (await platform.list()).map((request) => request.metadata.labels?.[OWNER_UID]);
  // Other onboarding clusters may share the platform cluster.
  const planes = owners.length > 0 ? await kube.list(CONTROL_PLANE) : [];
  for (const { metadata } of planes.filter((plane) => owners.includes(plane.metadata.uid)))
    if (!(await hasOpenRun(metadata))) await platform.release(ownerOf(metadata));
}

export async function sweepOrphans(services: Services): Promise<void> {
  const { settings, registrar } = services;
  const records = settings.trustRegistrar && (await unlessUnserved(registrar.records()));
  if (!records) return;
  await withdrawOrphans(services, records);
  // It goes on from the objects, whatever became of its last run, and ends at once if nothing is left.
  await services.wakeWriter();
  await Promise.all([releaseLeftRequests(services), removeUnusedCopies(services)]);
}

export function upkeepEffects(services: Services): UpkeepEffects {
  return {
    async withdrawNamesakes(ref) {
      const namesakes = (await services.registrar.records()).filter(
        ({ spec: { owner } }) => pathOf(owner) === pathOf(ref) && owner.uid !== ref.uid,
      );
      await withdrawOrphans(services, namesakes);
    },
  };
}

/** Throws where the issuer does not answer. */
async function needsGrant(
  { policy, settings }: Services,
  object: ControlPlane,
  record: IssuerRegistration | undefined,
  contents: Contents,
): Promise<boolean> {
  const standing = record && standingOf(record, contents);
  if (!record || !standing || !isEstablished(standing)) return true;
  const { keys } = await probeIssuer(record.spec.issuerURL, [record.spec.ca], policy);
  const look = { now: Date.now(), basis: basisOf(object), recheckMs: settings.trustRecheckInterval, keys };
  return renewalCause(standing, look) !== undefined;
}

export function driftCheck(services: Services): DriftCheck {
  const { registrar } = services;
  return {
    kind: CONTROL_PLANE,
    async find(objects) {
      const [list, contents] = await Promise.all([registrar.records(), registrar.backend.read()]);
      const records = new Map(list.map((record) => [record.spec.owner.uid, record]));
      const keepsPrefix = (await prefixFieldOf(services)) === 'kept';
      const differs = async (object: ControlPlane): Promise<boolean> =>
        !hasFinalizer(CONTROL_PLANE, object) ||
        (keepsPrefix && !object.status?.oidcIssuer) ||
        needsGrant(services, object, records.get(object.metadata.uid), contents).catch(() => true);
      const queue = new PQueue({ concurrency: PROBES_AT_ONCE });
      const drifted = await queue.addAll(objects.map((object) => () => differs(object)));
      return objects.filter((_object, at) => drifted[at]);
    },
  };
}

export function preview({ kube, registrar, policy }: Services): Preview {
  return {
    kind: CONTROL_PLANE,
    async changes(object) {
      const live = await kube.get(CONTROL_PLANE, object.metadata);
      const owner = live && ownerOf(live.metadata);
      const record = owner && (await unlessUnserved(registrar.record(owner)));
      const change = (action: Change['action'], fields?: string[]): Change[] => [
        {
          action,
          system: 'Kubernetes',
          target: `trust in the issuer, as ${prefixOf(owner ?? { source: 'controlplane', uid: '<uid>' })}`,
          fields,
        },
      ];
      if (isRemoving(CONTROL_PLANE, object)) return record ? change('delete') : [];

      const contents = await registrar.backend.read(owner && idOf(owner));
      const standing = record && standingOf(record, contents);
      if (!record || !standing || standing.withdrawn || standing.entry === 'none') return change('create');
      const { keys } = await probeIssuer(record.spec.issuerURL, [record.spec.ca], policy, 0);
      const fields = [
        ...(standing.entry === 'outdated' ? ['entry'] : []),
        ...(keys === standing.keys ? [] : ['keys']),
      ];
      return fields.length > 0 ? change('update', fields) : [];
    },
  };
}
