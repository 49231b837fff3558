// Removes what no ControlPlane stands for any more.
import { CONTROL_PLANE } from '../../src/api/trust/kinds.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { asksForTrust, isExpired, isUnderWay, orphansOf, requesterOf } from '../../src/plan/trust/orphans.ts';
import { forget, listRecords, withdraw } from './records.ts';
import type { Services } from './services.ts';

/** For the publisher: a grant that is under way may have lost its ControlPlane, and the run that would notice. */
export async function withdrawAbandoned(services: Services): Promise<void> {
  const { kube } = services;
  const check = async ({ spec: { owner } }: IssuerRegistration): Promise<void> => {
    if (!asksForTrust(await unlessUnserved(kube.get(CONTROL_PLANE, owner)), owner.uid))
      await withdraw(services, owner);
  };
  await Promise.all((await listRecords(kube)).filter(isUnderWay).map(check));
}

/** Left to the sweep, so that the API server has long finished with every file that named a copy. */
async function removeUnusedCopies({ kube, backend, reloads }: Services): Promise<void> {
  // Read first, so that no copy is newer than the records.
  const copies = (await backend().read()).file?.copies;
  if (!copies) return;
  const [records, { ours, file }] = await Promise.all([listRecords(kube), backend().read()]);
  const running = await reloads();
  if (running && running.hash !== file?.hash) return;
  const asked = records.map(({ metadata, spec }): [string, string] => [metadata.name, spec.issuerURL]);
  await copies.keepOnly([...ours, ...asked]);
}

/** A grant removes its own AccessRequest, unless that step failed or its run was lost. */
async function releaseLeftRequests({ kube, platform, runs }: Services): Promise<void> {
  const requests = (await platform?.list()) ?? [];
  const planes = requests.length > 0 ? await kube.list(CONTROL_PLANE) : [];
  for (const request of requests) {
    const plane = requesterOf(request, planes);
    const isIdle = plane && !(await runs.isOpen(runs.idOf(CONTROL_PLANE, plane.metadata)));
    if (isIdle || isExpired(request, Date.now())) await platform?.delete(request.metadata);
  }
}

export async function sweepOrphans(services: Services): Promise<void> {
  const { kube, settings } = services;
  const records = settings.trustRegistrar && (await unlessUnserved(listRecords(kube)));
  if (!records) return;
  // Read after the records, so that none of those can be newer. If it fails, nothing is revoked.
  const planes = records.length > 0 ? await kube.list(CONTROL_PLANE) : [];
  for (const { spec } of orphansOf(records, planes)) await forget(kube, spec.owner);
  // It goes on from the objects, whatever became of its last run, and ends at once if nothing is left.
  await services.wakePublisher();
  await Promise.all([releaseLeftRequests(services), removeUnusedCopies(services)]);
}
