import { retry } from '../../api/problem.ts';
import { conditionOf, manifest } from '../../api/resource.ts';
import { ISSUER_REGISTRATION, idOf, type Owner } from '../../api/trust/kinds.ts';
import type { Check, IssuerRegistration, Registration } from '../../api/trust/schema.ts';
import { mergePatch } from '../../plan/status.ts';
import { adoptionNeeded, conflictOf, refusalOf, type Limits } from '../../plan/trust/admission.ts';
import { isActive, seat, stateOf } from '../../plan/trust/publication.ts';
import type { Standing } from '../../plan/trust/standing.ts';
import { unlessUnserved, type Kube } from '../kube/kube.ts';
import type { Backend, Contents } from './backend.ts';

export interface RegistrarOptions {
  kube: Kube;
  /** Throws where none is set. */
  backend(): Backend;
  perNamespace: number;
  reservedIssuers(): Promise<string[]>;
  /** Tells the back end's one writer to look at the records again. */
  wakeWriter(): Promise<void>;
}

export function standingOf(record: IssuerRegistration, contents: Contents): Standing {
  const { metadata, spec, status } = record;
  const state = stateOf(record);
  const { reason, message, observedGeneration } = conditionOf(record, 'Ready') ?? {};
  return {
    issuerURL: spec.issuerURL,
    keys: spec.keys,
    state,
    ...(observedGeneration === metadata.generation && { reason, message }),
    entry: contents.holds(spec) ? 'current' : contents.ours.has(metadata.name) ? 'outdated' : 'none',
    withdrawn: spec.withdrawn ?? false,
    blocksReload: state === 'LeftOut' && (status?.blocksReload ?? false),
    check: status?.check ?? {},
  };
}

/**
 * Registers issuers for owners of any kind, with any back end. What is asked for goes into one record
 * for each owner, and the writer brings the back end into line with the records.
 */
export class Registrar {
  constructor(private readonly options: RegistrarOptions) {}

  get backend(): Backend {
    return this.options.backend();
  }

  records(): Promise<IssuerRegistration[]> {
    return this.options.kube.list(ISSUER_REGISTRATION);
  }

  record(owner: Owner): Promise<IssuerRegistration | undefined> {
    return this.options.kube.get(ISSUER_REGISTRATION, { name: idOf(owner) });
  }

  async standing(owner: Owner): Promise<Standing | undefined> {
    const { backend } = this;
    const record = await this.record(owner);
    return record && standingOf(record, await backend.read(idOf(owner)));
  }

  async limits({ foreign }: Contents): Promise<Limits> {
    return {
      capacity: this.backend.capacity,
      perNamespace: this.options.perNamespace,
      foreign: foreign.map(({ issuerURL }) => issuerURL),
      reserved: await this.options.reservedIssuers(),
    };
  }

  /** Throws the refusal that the writer would give now. */
  async admit(
    { owner, issuerURL }: Pick<Registration, 'owner' | 'issuerURL'>,
    adopt: boolean,
  ): Promise<void> {
    const [records, contents] = await Promise.all([this.records(), this.backend.read()]);
    const found = contents.foreign.find(
      (one) => one.issuerURL === issuerURL && one.handMade?.id === idOf(owner),
    );
    const limits = await this.limits({
      ...contents,
      foreign: contents.foreign.filter((one) => one !== found),
    });
    const { seated } = seat(records, contents, limits);
    const others = seated.filter(({ metadata }) => metadata.name !== idOf(owner)).map(({ spec }) => spec);
    const judge = found || others.length < seated.length ? conflictOf : refusalOf;
    const claim = { owner, issuerURL };
    const refusal =
      found?.handMade && !adopt ? adoptionNeeded(claim, found.handMade.extras) : judge(claim, others, limits);
    if (refusal) throw retry(refusal.reason, refusal.message);
  }

  async register(registration: Registration): Promise<void> {
    const { kube, wakeWriter } = this.options;
    const name = { name: idOf(registration.owner) };
    const record = await this.record(registration.owner);
    const spec = { ...registration, requestedAt: new Date().toISOString() };
    if (!record) await kube.create(ISSUER_REGISTRATION, manifest(ISSUER_REGISTRATION, name, { spec }));
    else {
      const { requestedAt: _at, ...asked } = record.spec;
      const same = !mergePatch(asked, registration);
      if (same && isActive(stateOf(record)) && (await this.backend.read(name.name)).holds(registration))
        return;
      // An earlier proof says nothing about what is asked for now. The writer's verdict is not the owner's to clear.
      const afresh = record.spec.withdrawn || record.spec.issuerURL !== registration.issuerURL;
      const status = { check: afresh ? null : { verifiedAt: null } };
      await kube.patch(ISSUER_REGISTRATION, name, { status }, 'status');
      await kube.patch(ISSUER_REGISTRATION, name, { spec: mergePatch(record.spec, spec) });
    }
    await wakeWriter();
  }

  async noteCheck(owner: Owner, check: { [Field in keyof Check]: Check[Field] | null }): Promise<void> {
    await this.options.kube.patch(
      ISSUER_REGISTRATION,
      { name: idOf(owner) },
      { status: { check } },
      'status',
    );
  }

  /** False if the owner has nothing registered. The record stays until `forget`, to show that work is left. */
  async withdraw(owner: Owner): Promise<boolean> {
    const { kube, wakeWriter } = this.options;
    const record = await unlessUnserved(this.record(owner));
    if (record) await kube.patch(ISSUER_REGISTRATION, record.metadata, { spec: { withdrawn: true } });
    // Someone may have deleted the record. But a broken back end must not hold up an owner that never used it.
    else if (!(await this.isPublished(owner).catch(() => false))) return false;
    await wakeWriter();
    return true;
  }

  async isPublished(owner: Owner): Promise<boolean> {
    return (await this.backend.read(idOf(owner))).ours.has(idOf(owner));
  }

  async forget(owner: Owner): Promise<void> {
    await unlessUnserved(this.options.kube.delete(ISSUER_REGISTRATION, { name: idOf(owner) }));
  }
}
