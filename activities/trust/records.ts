// What is asked for goes into one record for each owner, and the publisher brings the back end into line with those.
import { adopts } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { ISSUER_REGISTRATION, idOf, ownerOf, type Owner } from '../../src/api/trust/kinds.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { refusalFor } from '../../src/plan/trust/entries.ts';
import type { Published } from '../../src/plan/trust/publication.ts';
import { isNamesake } from '../../src/plan/trust/orphans.ts';
import type { Services } from './services.ts';

export const listRecords = (kube: Kube): Promise<IssuerRegistration[]> => kube.list(ISSUER_REGISTRATION);

export const getRecord = (kube: Kube, owner: Owner): Promise<IssuerRegistration | undefined> =>
  kube.get(ISSUER_REGISTRATION, { name: idOf(owner) });

export async function observePublished(services: Services): Promise<Published> {
  const { kube, server, settings } = services;
  const backend = services.backend();
  const [records, contents] = await Promise.all([listRecords(kube), backend.read()]);
  const limits = {
    capacity: backend.capacity,
    perNamespace: settings.trustNamespaceQuota,
    foreign: contents.foreign.map(({ issuerURL }) => issuerURL),
    reserved: [...settings.trustReservedIssuers, ...(await server.ownIssuers())],
  };
  return { backend, records, contents, limits, now: Date.now() };
}

/** Throws if the issuer is someone else's, or there is no room for it. */
export async function admit(services: Services, object: KubeObject, issuerURL: string): Promise<void> {
  const owner = ownerOf(object.metadata);
  const seen = await untracked(() => observePublished(services));
  const records = seen.records.filter((record) => !isNamesake(record, owner));
  const refusal = refusalFor({ owner, issuerURL, adopt: adopts(object) }, { ...seen, records });
  if (refusal) throw retry(refusal.reason, refusal.message);
}

/** The record stays until `forget`, to show that work is left. */
export async function withdraw({ kube, wakePublisher }: Services, owner: Owner): Promise<void> {
  const record = await unlessUnserved(getRecord(kube, owner));
  if (record) await kube.patch(ISSUER_REGISTRATION, record.metadata, { spec: { withdrawn: true } });
  await wakePublisher();
}

export async function forget(kube: Kube, owner: Owner): Promise<void> {
  await unlessUnserved(kube.delete(ISSUER_REGISTRATION, { name: idOf(owner) }));
}
