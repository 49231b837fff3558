// The steps of a rotation, for every kind. Each writes what it is about to do on the object first, so any run can go on from there.
import { canonical, digest } from '../../../src/api/fingerprint.ts';
import type { Ref } from '../../../src/api/kind.ts';
import { retry, wait } from '../../../src/api/problem.ts';
import type { KubeObject } from '../../../src/api/resource.ts';
import {
  rotationsOf,
  type Next,
  type Retiring,
  type Rotation,
  type RotationRecord,
  type Which,
} from '../../../src/api/rotation.ts';
import { superseded } from '../../../src/api/run.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { conceal } from '../../../src/clients/secrecy.ts';
import { poll } from '../../../src/clients/step.ts';
import { wasRefused } from '../../../src/clients/zitadel/errors.ts';
import { PENDING_MS } from '../../../src/plan/ownership.ts';
import { load, type Planner } from '../module.ts';
import { plannerOf } from '../observe.ts';
import { crdOutdated, recordStatus, takeOwnership } from '../ownership.ts';
import type { Credential, Issued } from './credential.ts';
import { putSpare, spareOf } from './spare-secret.ts';

const PROOF = { timeoutMs: 10_000, everyMs: 200 };

export type RotationEffects = {
  /** Gives the one that an earlier run has issued, if there is one. `later`: it is not to be stored in this job. */
  issueCredential(ref: Ref, args: Rotation): Promise<{ id: string; later: boolean }>;
  proveCredential(ref: Ref, args: Which): Promise<void>;
  storeCredential(ref: Ref, args: Which): Promise<void>;
  /** Revokes one that was issued and not stored. `forGood`: its object is going, so nothing is left for a later run. */
  withdrawCredential(ref: Ref, args: Which & { replaces?: string; forGood?: boolean }): Promise<void>;
  revokeCredential(ref: Ref, args: Which & { id: string }): Promise<void>;
};

/** One credential of one object, for the length of one step. */
interface Scope {
  object: KubeObject;
  credential: Credential;
  record(): RotationRecord;
  write(changes: Partial<RotationRecord>): Promise<void>;
  spare(id: string): Promise<Issued | undefined>;
  keep(id: string, issued?: Issued): Promise<void>;
}

const outcomeUnknown = ({ noun }: Which): Error =>
  wait(
    'OutcomeUnknown',
    `An earlier call may have issued a ${noun}. Waiting a few seconds for it to show.`,
    1000,
  );

async function revoke(
  { object, credential, spare, keep }: Scope,
  old: Pick<Retiring, 'id' | 'holder'>,
): Promise<void> {
  await credential.revoke?.(object, old);
  const kept = await spare(old.id);
  const isRefused = async (issued: Issued): Promise<boolean> =>
    credential.isRefused?.(object, issued) ?? !(await credential.works(object, issued));
  if (kept && !(await poll(() => isRefused({ ...kept, holder: old.holder }), PROOF)))
    throw retry(
      'StillAccepted',
      `The ${credential.noun} ${old.id} was revoked, and still works. It is revoked again until it is refused.`,
    );
  await keep(old.id);
}

/** Revokes what an attempt has made. False while a call that left no trace may yet go through. */
async function undo(scope: Scope, next: Next): Promise<boolean> {
  const [{ object, credential }, { id, note, holder, since }] = [scope, next];
  if (id && !credential.sole) await scope.write({ next: { ...next, storing: undefined, withdrawing: true } });
  const made = id ? [id] : note ? ((await credential.noted?.(object, holder, note)) ?? []) : [];
  // A sole one cannot be revoked: the kind's own plan replaces it.
  for (const one of made) await (credential.sole ? scope.keep(one) : revoke(scope, { id: one, holder }));
  return made.length > 0 || !note || Date.now() > Date.parse(since) + PENDING_MS;
}

async function issue(
  scope: Scope,
  { replaces, overlapMs, overlapAsked, request, days }: Rotation,
): Promise<Next & { id: string }> {
  const { object, credential, write, keep } = scope;
  const inUse = await credential.inUse(object);
  if (inUse?.id !== replaces) {
    await keep(replaces);
    await write({ next: undefined });
    throw superseded();
  }
  const { holder, unaccounted } = inUse;
  const note = await credential.note?.(object, holder, { days });
  const next = {
    since: new Date().toISOString(),
    note,
    replaces,
    unaccounted,
    holder,
    overlapMs,
    overlapAsked,
    request,
  };
  // Also shows that a Secret can be written here, before anything is issued.
  await keep(replaces, { id: replaces, holder, material: inUse.material });
  const { id, material, expiresAt, notBefore } = await takeOwnership({
    record: () => write({ next }),
    withdraw: () => write({ next: undefined }),
    act: () => credential.issue(object, holder, note),
    wasRefused,
  });
  for (const value of Object.values(material)) conceal(value);
  await write({ next: { ...next, id, fingerprint: digest(material), expiresAt, notBefore } });
  await keep(id, { id, holder, material, expiresAt });
  return { ...next, id, notBefore };
}

/** The new one, once it has been issued. */
async function staged({ record, spare }: Scope): Promise<{ next: Next; issued: Issued }> {
  const { next } = record();
  const issued = next?.id && !next.withdrawing && (await spare(next.id));
  if (!next || !issued) throw superseded();
  return { next, issued };
}

/** The new one, if the Secret has it, so that the only way is forward. */
async function storedOf({ object, credential }: Scope, next: Next): Promise<Issued | undefined> {
  const inUse = next.storing ? await credential.inUse(object) : undefined;
  if (!inUse || inUse.id !== next.id) return undefined;
  return { id: inUse.id, holder: next.holder, material: inUse.material, expiresAt: next.expiresAt };
}

async function store(scope: Scope, { next, issued }: { next: Next; issued: Issued }): Promise<void> {
  const { object, credential, write, keep } = scope;
  await write({ next: { ...next, storing: true } });
  await credential.store(object, issued);
  await finish(scope, next);
  await keep(issued.id);
}

/** The overlap begins. */
function finish(
  { record, write }: Scope,
  { id, replaces, unaccounted, holder, overlapMs, overlapAsked, request }: Next,
): Promise<void> {
  const [now, { retiring = [] }] = [Date.now(), record()];
  const [since, until] = [new Date(now).toISOString(), new Date(now + overlapMs).toISOString()];
  const old = { id: replaces, holder, since, until, overlapAsked };
  return write({
    id,
    replaced: replaces,
    unaccounted,
    issuedAt: since,
    request,
    next: undefined,
    nextRotationAt: undefined,
    retiring: [...retiring, old],
  });
}

export function rotationEffects(kube: Kube, planners: Planner[]): RotationEffects {
  async function open(ref: Ref, { type, credential: name }: Which): Promise<Scope> {
    const { kind, credentials = [] } = plannerOf(planners, type);
    const credential = credentials.find((one) => one.name === name);
    if (!credential) throw superseded();
    const object = await load(kube, kind, ref);
    const record = (): RotationRecord => rotationsOf(object)[name] ?? {};
    async function write(changes: Partial<RotationRecord>): Promise<void> {
      const wanted = JSON.parse(JSON.stringify({ ...record(), ...changes })) as RotationRecord;
      const expected = [record(), wanted].map(canonical);
      const fieldsFor = (current: KubeObject): object => {
        // A step of a run that was terminated can outlive it by seconds, and must not undo what the next run has recorded.
        if (!expected.includes(canonical(rotationsOf(current)[name] ?? {}))) throw superseded();
        return { credentials: { ...rotationsOf(current), [name]: wanted } };
      };
      if (!(await recordStatus(kube, kind, object, fieldsFor, { anyGeneration: true })))
        throw crdOutdated(kind);
    }
    async function spare(id: string): Promise<Issued | undefined> {
      const [kept, { next }] = [await spareOf(kube, object, name, id), record()];
      if (!kept || id !== next?.id) return kept;
      const { holder, expiresAt, fingerprint } = next;
      return digest(kept.material) === fingerprint
        ? { id, holder, material: kept.material, expiresAt }
        : undefined;
    }
    return {
      ...{ object, credential, record, write, spare },
      keep: (id, issued) => putSpare(kube, object, { credential: name, id }, issued),
    };
  }

  async function retire(scope: Scope, id: string): Promise<void> {
    const { record, write } = scope;
    const old = record().retiring?.find((one) => one.id === id);
    if (!old) return;
    const others = (): Retiring[] => record().retiring?.filter((one) => one.id !== id) ?? [];
    await write({ retiring: [{ ...old, ending: true }, ...others()] });
    await revoke(scope, old);
    // A run that ended after its store has left the one in use there.
    if (record().id) await scope.keep(record().id ?? '');
    await write({ retiring: others().length > 0 ? others() : undefined });
  }

  return {
    async issueCredential(ref, args) {
      const scope = await open(ref, args);
      const { next } = scope.record();
      const isWanted = async (): Promise<boolean> =>
        (await scope.credential.inUse(scope.object))?.id === next?.replaces;
      if (
        next?.id &&
        !next.withdrawing &&
        (next.storing || ((await scope.spare(next.id)) && (await isWanted())))
      )
        return { id: next.id, later: Date.parse(next.notBefore ?? '') > Date.now() };
      if (next && !(await undo(scope, next))) throw outcomeUnknown(args);
      const { id, notBefore } = await issue(scope, args);
      return { id, later: notBefore !== undefined };
    },

    async proveCredential(ref, args) {
      const scope = await open(ref, args);
      if (scope.record().next?.storing) return;
      const { issued } = await staged(scope);
      if (!(await poll(() => scope.credential.works(scope.object, issued), PROOF)))
        throw retry(
          'NewCredentialRefused',
          `The new ${args.noun} ${issued.id} does not work, so it was not stored.`,
        );
    },

    async storeCredential(ref, args) {
      const scope = await open(ref, args);
      const { next } = scope.record();
      if (!next) return;
      if (!next.id || (await scope.spare(next.id))) return store(scope, await staged(scope));
      // Someone has deleted the spare Secret.
      const issued = await storedOf(scope, next);
      if (issued) return store(scope, { next, issued });
      await scope.write({ next: { ...next, storing: undefined } });
      throw superseded();
    },

    async withdrawCredential(ref, args) {
      const scope = await open({ ...ref, anyGeneration: true }, args);
      const { next } = scope.record();
      const { object, credential, record, spare, keep, write } = scope;
      if (!next) {
        if (args.replaces && !record().retiring?.some(({ id }) => id === args.replaces))
          await keep(args.replaces);
        return;
      }
      // A sole one has ended the old, so it is all that there is.
      const issued = credential.sole && next.id && !args.forGood && (await spare(next.id));
      if (issued && (await credential.works(object, issued))) return;
      const stored = await storedOf(scope, next);
      if (stored) {
        if (!args.forGood) return;
        // The spare Secret may have gone first, as when the namespace is deleted.
        await store(scope, { next, issued: (await spare(stored.id)) ?? stored });
        return retire(scope, next.replaces);
      }
      if (await undo(scope, next)) {
        await keep(next.replaces);
        await write({ next: undefined });
      } else if (args.forGood) throw outcomeUnknown(args);
    },

    revokeCredential: async (ref, args) => retire(await open(ref, args), args.id),
  };
}
