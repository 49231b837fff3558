import { SECRET, type Secret } from '../../src/api/builtin.ts';
import { digest, objectKey, versionOf } from '../../src/api/fingerprint.ts';
import { ADOPT, adopts, type Kind } from '../../src/api/kind.ts';
import { stall, wait, type Problem } from '../../src/api/problem.ts';
import { describe, manifest, type Name } from '../../src/api/resource.ts';
import { SECRET_WRITERS } from '../../src/api/zitadel/kinds.ts';
import type { Managed } from '../../src/api/zitadel/schema.ts';
import { secretData, secretValue } from '../../src/clients/kube/secrets.ts';
import { retryOnConflict } from '../../src/clients/kube/update.ts';
import { isInherited } from '../../src/plan/zitadel/binding.ts';
import { keysOf, placeOf, type Layout, type Parts } from '../../src/plan/zitadel/secret.ts';
import { step, type Facts, type Plan } from '../../src/plan/zitadel/step.ts';
import { reservedSecrets } from './connection.ts';
import { WRITTEN_BY, claimsOn, entriesOf, writerOf, type Claim, type Entry } from './secret-claims.ts';
import type { Session } from './session.ts';

const isControlled = ({ metadata }: Secret): boolean =>
  metadata.ownerReferences?.some(({ controller }) => controller) ?? false;

const isImmutable = (secret: Secret): boolean => 'immutable' in secret && Boolean(secret.immutable);

const hashOf = (credential?: string): string | undefined => credential && digest(credential.trim());

/** What in the namespace is not this resource's to use. */
interface Limits {
  /** Names of Secrets. */
  reserved: string[];
  claims: Map<Secret | undefined, Claim[]>;
}

/** A resource's keys in its Secret. Other keys, and other writers, are left alone. */
export class CredentialSecret {
  private constructor(
    private readonly session: Session,
    private readonly owner: { kind: Kind; object: Managed },
    readonly layout: Layout,
    private readonly limits: Limits,
    private readonly current?: Secret,
    /** The Secret that the spec named before. */
    private readonly former?: Secret,
  ) {}

  static async read(
    session: Session,
    kind: Kind,
    object: Managed,
    layout: Layout,
  ): Promise<CredentialSecret> {
    const { namespace } = object.metadata;
    const get = (name: string): Promise<Secret | undefined> =>
      session.kube.get<Secret>(SECRET, { name, namespace });
    const before = object.status?.secret?.name ?? layout.name;
    const [current, former, reserved] = await Promise.all([
      get(layout.name),
      before === layout.name ? undefined : get(before),
      session.once('reserved Secrets', () => reservedSecrets(session.kube, session.settings)),
    ]);
    const limits = {
      reserved: reserved.filter((secret) => secret.namespace === namespace).map(({ name }) => name),
      claims: new Map([
        [current, await claimsOn(session, current)],
        [former, await claimsOn(session, former)],
      ]),
    };
    return new CredentialSecret(session, { kind, object }, layout, limits, current, former);
  }

  private get writer(): string {
    return writerOf(this.owner.kind, this.owner.object);
  }

  private get name(): Name {
    return { name: this.layout.name, namespace: this.owner.object.metadata.namespace };
  }

  /** Which keys of a Secret are ours. One that was adopted as it was has no entry, so the status says. */
  private entryIn(secret?: Secret): Entry | undefined {
    const recorded = this.owner.object.status?.secret;
    return (
      entriesOf(secret)[this.writer] ?? (recorded?.name === secret?.metadata.name ? recorded : undefined)
    );
  }

  /** The credential that has this part, wherever it was last put: a renamed key or Secret does not rotate it. */
  stored(part: string): { parts: Parts; id?: string; altered: boolean } | undefined {
    const { current, former, layout } = this;
    const places: [Secret | undefined, Partial<Entry> | undefined][] = [
      [current, this.entryIn(current)],
      [former, this.entryIn(former)],
      [current, layout],
      [current, { keys: layout.defaultKeys }],
    ];
    for (const [secret, { keys = {}, id, hash } = {}] of places) {
      const parts = Object.fromEntries(
        Object.entries(keys).map(([name, key]) => [name, secretValue(secret, key)]),
      );
      const foreign = this.theirsIn(secret).some((claim) => claim.keys.includes(keys[part] ?? ''));
      if (parts[part] && !foreign) return { parts, id, altered: !!hash && hash !== hashOf(parts.secret) };
    }
    return undefined;
  }

  /** The step that brings the Secret to hold these parts, if it does not. */
  async plan(stepName: string, parts: Parts): Promise<Partial<Plan>> {
    this.requireUnreserved();
    const changed = Object.keys(this.changes(parts));
    if (changed.length === 0 && !this.canWithdrawFrom(this.former))
      return { afterwards: { secret: placeOf(this.layout) } };
    await this.requireWritable(changed);
    return {
      steps: [
        step(stepName, describe(SECRET, this.name), { fields: changed.length > 0 ? changed : undefined }),
      ],
    };
  }

  get isReserved(): boolean {
    return this.limits.reserved.includes(this.layout.name);
  }

  /** Not even adopted: what a resource has adopted, it may later revoke. */
  requireUnreserved(): void {
    if (this.isReserved) throw this.refusal('belongs to the worker or to its AuthStack');
  }

  private refusal(cause: string): Problem {
    return wait(
      'SecretConflict',
      `${describe(SECRET, this.name)} ${cause}, so it is not written. Name another Secret.`,
    );
  }

  /** Before a credential is issued, since it is shown only once. */
  async requireWritable(keys = Object.keys(this.changes({}))): Promise<void> {
    const { current, session } = this;
    this.requireUnreserved();
    if (!current) return;
    const controller = current.metadata.ownerReferences?.find((reference) => reference.controller);
    if (controller) throw this.refusal(`is controlled by ${controller.kind} ${controller.name}`);
    if (current.type !== 'Opaque') throw this.refusal(`has the type ${current.type}`);
    if (isImmutable(current)) throw this.refusal('is immutable');
    for (const { writer, keys: theirs } of this.theirsIn(current)) {
      const taken = theirs.find((key) => keys.includes(key));
      const [kindName, name] = writer.split('/');
      const kind = SECRET_WRITERS.find((candidate) => candidate.kind === kindName);
      if (taken && kind && name && (await session.kube.get(kind, { ...this.name, name })))
        throw this.refusal(`has its key "${taken}" from ${kind.kind} ${name}`);
    }
    const lost = keys.filter((key) => current.data?.[key] && !this.mayOverwrite(key));
    if (lost.length === 0) return;
    const remedy = `Remove those keys, name another Secret, or annotate this resource with ${ADOPT}=true.`;
    throw stall(
      'AdoptionRequired',
      `${describe(SECRET, this.name)} has values that this resource did not write and would overwrite: ${lost.sort().join(', ')}. ${remedy}`,
    );
  }

  /** What Authloom wrote for this instance, or the replaced operator for this resource. */
  private mayOverwrite(key: string): boolean {
    const { object } = this.owner;
    const { secret, origin, foundId } = object.status ?? {};
    if (adopts(object)) return true;
    if (foundId && key === this.layout.keys.secret) return false;
    if (secret?.name === this.layout.name && keysOf(secret).includes(key)) return true;
    if (!secret && (origin === 'Inherited' || isInherited(object))) return true;
    const { instanceId } = this.session;
    return Object.values(entriesOf(this.current)).some(
      (entry) => keysOf(entry).includes(key) && (entry.instanceId ?? instanceId) === instanceId,
    );
  }

  /** Fails with a WriteConflict if the Secret has changed since it was read. */
  async write(parts: Parts, id?: string): Promise<Facts> {
    const { session, current, former, layout } = this;
    const data = this.changes(parts);
    await this.requireWritable(Object.keys(data));
    const { name: _name, ...entry } = placeOf(layout);
    // Those who had a key that is written now are gone, or the check above would have thrown.
    const others = this.othersIn(current).filter(([, theirs]) => !keysOf(theirs).some((key) => key in data));
    const annotations = {
      [WRITTEN_BY]: JSON.stringify({
        ...Object.fromEntries(others),
        [this.writer]: { ...entry, id, hash: hashOf(parts.secret), instanceId: session.instanceId },
      }),
    };
    const saved = current
      ? await session.kube.patch(SECRET, this.name, {
          metadata: { annotations, resourceVersion: current.metadata.resourceVersion },
          data,
        })
      : await session.kube.create(
          SECRET,
          manifest(SECRET, { ...this.name, annotations }, { type: 'Opaque', data }),
        );
    await this.withdrawFrom(former);
    return {
      afterwards: { secret: placeOf(layout) },
      written: { [objectKey(SECRET, this.name)]: versionOf(saved) },
    };
  }

  /** For a credential that must not be lost to someone else's write in between. */
  static async store(
    session: Session,
    kind: Kind,
    object: Managed,
    layout: Layout,
    issued: { parts: Parts; id?: string },
  ): Promise<Facts> {
    return retryOnConflict(async () =>
      (await CredentialSecret.read(session, kind, object, layout)).write(issued.parts, issued.id),
    );
  }

  get holdsOurKeys(): boolean {
    return [this.current, this.former].some((secret) => this.canWithdrawFrom(secret));
  }

  /** Takes our keys out, and deletes a Secret that has no others. */
  async withdraw(): Promise<void> {
    await this.withdrawFrom(this.current);
    await this.withdrawFrom(this.former);
  }

  private canWithdrawFrom(secret?: Secret): boolean {
    if (!secret || isControlled(secret) || this.limits.reserved.includes(secret.metadata.name)) return false;
    const ours = this.oursIn(secret);
    // An immutable Secret can only go whole.
    return ours.length > 0 && (!isImmutable(secret) || ours.length === Object.keys(secret.data ?? {}).length);
  }

  private async withdrawFrom(secret?: Secret): Promise<void> {
    if (!secret || !this.canWithdrawFrom(secret)) return;
    const ours = this.oursIn(secret);
    const { kube } = this.session;
    if (Object.keys(secret.data ?? {}).every((key) => ours.includes(key)))
      return kube.delete(SECRET, secret.metadata);
    const others = this.othersIn(secret);
    const annotations = {
      [WRITTEN_BY]: others.length > 0 ? JSON.stringify(Object.fromEntries(others)) : null,
    };
    await kube.patch(SECRET, secret.metadata, {
      metadata: { annotations, resourceVersion: secret.metadata.resourceVersion },
      data: Object.fromEntries(ours.map((key) => [key, null])),
    });
  }

  private othersIn(secret?: Secret): [string, Entry][] {
    return Object.entries(entriesOf(secret)).filter(([writer]) => writer !== this.writer);
  }

  private theirsIn(secret?: Secret): Claim[] {
    return (this.limits.claims.get(secret) ?? []).filter(({ writer }) => writer !== this.writer);
  }

  private oursIn(secret?: Secret): string[] {
    const { status } = this.owner.object;
    const inherited = status?.tokenId && !status.secret ? placeOf(this.layout) : undefined;
    const entry = this.entryIn(secret) ?? inherited;
    const theirs = this.theirsIn(secret).flatMap(({ keys }) => keys);
    return entry ? keysOf(entry).filter((key) => key in (secret?.data ?? {}) && !theirs.includes(key)) : [];
  }

  /** As a merge patch of `data`. */
  private changes(parts: Parts): Record<string, string | null> {
    const { keys, extraData } = this.layout;
    const credential = Object.entries(keys).map(([part, key]) => [key, parts[part] ?? '']);
    const wanted = secretData({ ...extraData, ...Object.fromEntries(credential) });
    const stale = this.oursIn(this.current).filter((key) => !(key in wanted));
    return Object.fromEntries([
      ...stale.map((key) => [key, null]),
      ...Object.entries(wanted).filter(([key, value]) => this.current?.data?.[key] !== value),
    ]);
  }
}
