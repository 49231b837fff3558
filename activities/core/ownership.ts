import { refOf, type Kind } from '../../src/api/kind.ts';
import { wait } from '../../src/api/problem.ts';
import type { KubeObject } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import { unless } from '../../src/clients/kube/errors.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { mergePatch } from '../../src/plan/status.ts';
import { load } from './module.ts';

const CRD_POLL_MS = 15_000;

export const crdOutdated = ({ kind, module }: Kind): Error =>
  wait(
    'CrdOutdated',
    `The CRD of ${kind} lacks status fields that Authloom needs. Apply the output of "authloom crds --modules ${module}".`,
    CRD_POLL_MS,
  );

/** Writes status fields at once, ahead of a call whose reply may be lost, and brings `object` up to date. False if the CRD drops one. */
export async function recordStatus(
  kube: Kube,
  kind: Kind,
  object: KubeObject,
  given: object | ((current: KubeObject) => object),
  { anyGeneration = false } = {},
): Promise<boolean> {
  let [attempts, fields] = [0, {}];
  const saved = await retryOnConflict(async () => {
    const current = attempts++ === 0 ? object : await load(kube, kind, { ...refOf(object), anyGeneration });
    fields = typeof given === 'function' ? (given(current) as object) : given;
    const status = mergePatch(current.status ?? {}, { ...current.status, ...fields });
    const metadata = { resourceVersion: current.metadata.resourceVersion };
    return status ? kube.patch(kind, object.metadata, { metadata, status }, 'status') : current;
  });
  Object.assign(object, saved);
  return mergePatch(saved.status ?? {}, { ...saved.status, ...fields }) === undefined;
}

/** The objects that may hold what an object of this module wants. A module that is off has no CRDs, or gives no right to read. */
export async function ofOtherModule<T extends KubeObject>(kube: Kube, kind: Kind): Promise<T[]> {
  return (await untracked(() => unless('Forbidden', unlessUnserved(kube.list<T>(kind))))) ?? [];
}

export interface Claim<T> {
  /** Writes the mark that says that the thing is, or is about to be, this object's. */
  record(): Promise<unknown>;
  /** Takes the mark off again. */
  withdraw(): Promise<unknown>;
  /** Makes the thing. A takeover has nothing to make. */
  act?(): Promise<T>;
  /** Whether `act`'s error shows that nothing was made. After any other the mark stays, since the reply may be lost. */
  wasRefused?(error: unknown): boolean | Promise<boolean>;
  /** False if another object has come to hold the thing meanwhile. */
  verify?(): Promise<boolean>;
}

/**
 * How an object comes to own a thing in another system: record, act, verify. A lost reply then leaves neither a duplicate
 * nor an orphan, and of two objects that claim at once no more than one succeeds.
 */
export async function takeOwnership<T = undefined>({
  record,
  withdraw,
  act,
  wasRefused,
  verify,
}: Claim<T>): Promise<T> {
  await record();
  const made = await act?.().catch(async (error: unknown) => {
    if (await wasRefused?.(error)) await withdraw();
    throw error;
  });
  if (!verify || (await verify())) return made as T;
  await withdraw();
  throw superseded();
}
