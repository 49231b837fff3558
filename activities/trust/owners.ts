import { isPaused, isRemoving, needsUs } from '../../src/api/kind.ts';
import { CONTROL_PLANE } from '../../src/api/trust/kinds.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { isActive, stateOf } from '../../src/plan/trust/publication.ts';
import type { Services } from './services.ts';

const isOfControlPlane = ({ spec }: IssuerRegistration): boolean => spec.owner.source === 'controlplane';

/** Withdraws the records that nothing would check or revoke: their ControlPlane is gone, let go, or paused in its grant. */
export async function withdrawOrphans(
  { kube, registrar, wakeWriter, hasOpenRun }: Services,
  records: IssuerRegistration[],
): Promise<void> {
  if (records.length === 0) return;
  // Read after the records, so that none of those can be newer. If it fails, nothing is revoked.
  const planes = new Map((await kube.list(CONTROL_PLANE)).map((plane) => [plane.metadata.uid, plane]));
  let withdrawn = false;
  for (const { owner } of records.filter(isOfControlPlane).map(({ spec }) => spec)) {
    const plane = planes.get(owner.uid);
    const isServed = plane && needsUs(CONTROL_PLANE, plane);
    if (isServed && (!isPaused(plane, CONTROL_PLANE) || (await hasOpenRun(owner)))) continue;
    await registrar.forget(owner);
    withdrawn = true;
  }
  if (withdrawn) await wakeWriter();
}

/** For the writer: a grant that is under way may have lost its ControlPlane, and the run that would notice. */
export async function withdrawAbandoned({ kube, registrar }: Services): Promise<void> {
  const underWay = (await registrar.records()).filter(
    (one) => isOfControlPlane(one) && !one.spec.withdrawn && !isActive(stateOf(one)),
  );
  await Promise.all(
    underWay.map(async ({ spec: { owner } }) => {
      const plane = await unlessUnserved(kube.get(CONTROL_PLANE, owner));
      if (plane?.metadata.uid !== owner.uid || isRemoving(CONTROL_PLANE, plane))
        await registrar.withdraw(owner);
    }),
  );
}
