// What is asked for goes into one record for each owner, and the publisher brings the back end into line with those.
import { adopts } from '../../src/api/kind.ts';
import { retry } from '../../src/api/problem.ts';
import { manifest, type KubeObject } from '../../src/api/resource.ts';
import { ISSUER_REGISTRATION, idOf, ownerOf, type Owner } from '../../src/api/trust/kinds.ts';
import type { Check, IssuerRegistration, Registration } from '../../src/api/trust/schema.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { refusalFor } from '../../src/plan/trust/entries.ts';
import type { Published } from '../../src/plan/trust/publication.ts';
import { planRequest } from '../../src/plan/trust/registration.ts';
import { isNamesake } from '../../src/plan/trust/revocation.ts';
import type { Services } from './services.ts';

export type CheckPatch = { [Field in keyof Check]: Check[Field] | null };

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

export async function register(services: Services, asked: Registration): Promise<void> {
  const { kube, backend } = services;
  const name = { name: idOf(asked.owner) };
  const record = await getRecord(kube, asked.owner);
  const spec = { ...asked, requestedAt: new Date().toISOString() };
  if (record) {
    const status = planRequest(record, await backend().read(name.name), asked);
    if (!status) return;
    await kube.patch(ISSUER_REGISTRATION, name, { status }, 'status');
    await kube.patch(ISSUER_REGISTRATION, name, { spec: mergePatch(record.spec, spec) });
  } else {
    const namesakes = (await listRecords(kube)).filter((one) => isNamesake(one, asked.owner));
    for (const { metadata } of namesakes) await kube.delete(ISSUER_REGISTRATION, metadata);
    await kube.create(ISSUER_REGISTRATION, manifest(ISSUER_REGISTRATION, name, { spec }));
  }
  await services.wakePublisher();
}

export async function noteCheck(kube: Kube, owner: Owner, check: CheckPatch): Promise<void> {
  await kube.patch(ISSUER_REGISTRATION, { name: idOf(owner) }, { status: { check } }, 'status');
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
