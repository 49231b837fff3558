import PQueue from 'p-queue';
import { Problem } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import { ISSUER_REGISTRATION } from '../../api/trust/kinds.ts';
import type { IssuerRegistration, RegistrationStatus } from '../../api/trust/schema.ts';
import { condition } from '../../plan/conditions.ts';
import { mergeConditions, mergePatch } from '../../plan/status.ts';
import type { Refusal } from '../../plan/trust/admission.ts';
import {
  AWAITED,
  isActive,
  planPublication,
  stateOf,
  suspectGroups,
  type Publication,
  type RegistrationState,
} from '../../plan/trust/publication.ts';
import { fetchJson } from '../https/request.ts';
import { KubeError } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';
import type { Contents, ForeignIssuer } from './backend.ts';
import { DOCUMENT_LIMIT, discoveryUrlOf, probeIssuer, type IssuerPolicy } from './issuer.ts';
import type { Registrar } from './registrar.ts';

const STATUS_WRITES_AT_ONCE = 8;

type Mark = Partial<Refusal> &
  Pick<RegistrationStatus, 'trial' | 'blocksReload'> & { state: RegistrationState };

const MESSAGES: Partial<Record<RegistrationState, string>> = {
  Written: AWAITED,
  Loaded: 'The onboarding API server has loaded the issuer.',
  Published: 'The issuer is written.',
  OnTrial: 'The onboarding API server failed to load one of several issuers. They are being tried in turn.',
};

export interface Review {
  put: number;
  remove: number;
  /** Something is written that the API server is known not to run yet. */
  awaitsReload: boolean;
  /** The API server runs other contents, whoever changed them. */
  lags?: boolean;
  /** Whether to probe before a write. */
  loadsAsOne: boolean;
  lagMs: number;
}

export interface Write {
  put: string[];
  removed: string[];
  awaitsReload: boolean;
}

const answers = ({ issuerURL, discoveryURL, ca }: ForeignIssuer): Promise<boolean> =>
  fetchJson(discoveryURL || discoveryUrlOf(issuerURL), {
    guard: 'none',
    limitBytes: DOCUMENT_LIMIT,
    tls: { ca: ca || undefined },
  }).then(
    () => true,
    () => false,
  );

/** The steps of the back end's one writer. Each reads the records and the back end afresh. */
export class Writer {
  private readonly statusWrites = new PQueue({ concurrency: STATUS_WRITES_AT_ONCE });

  constructor(
    private readonly kube: Kube,
    private readonly registrar: Registrar,
    private readonly policy: IssuerPolicy,
  ) {}

  async plan(additions: boolean): Promise<Publication & { contents: Contents; withdrawals: boolean }> {
    const [records, contents] = await Promise.all([this.registrar.records(), this.registrar.backend.read()]);
    const limits = await this.registrar.limits(contents);
    // A removal makes a flawed file no worse.
    return {
      ...planPublication(records, contents, { limits, additions: additions && !contents.flaw }),
      contents,
      withdrawals: records.some(({ spec }) => spec.withdrawn),
    };
  }

  /** Tells each record where it stands, and says what is left to write. */
  async review(additions: boolean): Promise<Review> {
    const { backend } = this.registrar;
    const { wanted, put, remove, refused, contents, withdrawals } = await this.plan(additions);
    const reloads = await backend.reloads();
    const loaded = reloads?.hash === contents.hash;
    const state = !reloads ? 'Published' : loaded ? 'Loaded' : 'Written';
    const written = wanted.filter(
      (record) => contents.holds(record.spec) && (state !== 'Written' || !isActive(stateOf(record))),
    );
    await Promise.all([
      ...refused.map(({ record, refusal }) => this.mark(record, { state: 'Refused', ...refusal })),
      ...written.map((record) => this.mark(record, { state })),
    ]);
    if (contents.flaw) {
      await this.explainDelay(
        `The API server would refuse ${backend.title}: ${contents.flaw}. No issuer is added until the platform mends that.`,
      );
    }
    const { lagMs } = backend;
    const loadsAsOne = backend.loadsAsOne && wanted.some((record) => this.isReadDirectly(record));
    const lags = state === 'Written';
    const awaitsReload = lags && (written.length > 0 || withdrawals);
    return { put: put.length, remove: remove.length, awaitsReload, lags, loadsAsOne, lagMs };
  }

  /** Leaves out those that would fail the reload, until their owners ask again. Gives their IDs. */
  async probe(additions: boolean): Promise<string[]> {
    const { wanted } = await this.plan(additions);
    const failed = await Promise.all(
      wanted
        .filter((record) => this.isReadDirectly(record))
        .map(async (record) => {
          try {
            await probeIssuer(record.spec.issuerURL, [record.spec.ca], this.policy);
            return [];
          } catch (error) {
            if (!(error instanceof Problem)) throw error;
            await this.mark(record, { state: 'LeftOut', reason: error.reason, message: error.message });
            return [record.metadata.name];
          }
        }),
    );
    return failed.flat();
  }

  async write(additions: boolean): Promise<Write> {
    const reloads = await this.registrar.backend.reloads();
    const { wanted, put, remove, contents } = await this.plan(additions);

    const done = {
      put: put.map(({ metadata }) => metadata.name),
      removed: remove,
      awaitsReload: reloads !== undefined,
    };
    if (put.length + remove.length === 0) return done;

    const rejected = await contents.replace(wanted.map(({ spec }) => spec));
    await Promise.all(
      put.map((record) => {
        const refusal = rejected.get(record.metadata.name);
        if (refusal) return this.mark(record, { state: 'Refused', ...refusal });
        return this.mark(record, { state: reloads ? 'Written' : 'Published' });
      }),
    );
    return done;
  }

  /** After a failed reload: sets the suspects aside, or says why no issuer of ours is to blame. */
  async isolate(): Promise<{ suspects: string[]; obstacle?: string }> {
    const [records, contents] = await Promise.all([this.registrar.records(), this.registrar.backend.read()]);
    const answered = await Promise.all(contents.foreign.map(answers));
    const silent = contents.foreign.find((_issuer, at) => !answered[at]);
    const groups = suspectGroups(records, contents);
    if (silent || contents.flaw || groups.length === 0) {
      const cause = silent
        ? `the platform's issuer ${silent.issuerURL} does not answer`
        : (contents.flaw ?? 'see its log');
      const obstacle = `The onboarding API server cannot load ${this.registrar.backend.title}: ${cause}. No grant or revocation takes effect until the platform mends that.`;
      await this.explainDelay(obstacle);
      return { suspects: [], obstacle };
    }

    const round = new Date().toISOString();
    const causeOf = (record: IssuerRegistration): string =>
      this.isReadDirectly(record)
        ? `issuer ${record.spec.issuerURL}, although it answers the worker. Check that it is reachable from there too.`
        : `its copy of issuer ${record.spec.issuerURL}. The platform must check that it can read --trust-mirror-url.`;
    const markOf = (record: IssuerRegistration, group: number): Mark =>
      groups.length > 1
        ? { state: 'OnTrial', trial: `${round}/${group}` }
        : {
            state: 'LeftOut',
            blocksReload: true,
            reason: 'IssuerNotReachable',
            message: `The onboarding API server failed to load ${causeOf(record)}`,
          };
    await Promise.all(
      groups.flatMap((group, at) => group.map((record) => this.mark(record, markOf(record, at)))),
    );
    return { suspects: groups.flat().map(({ metadata }) => metadata.name) };
  }

  /** Lets the owners that are waiting say what for. */
  async explainDelay(message: string): Promise<void> {
    const waiting = (await this.registrar.records()).filter((record) =>
      ['Pending', 'Written'].includes(stateOf(record)),
    );
    await Promise.all(waiting.map((record) => this.mark(record, { state: stateOf(record), message })));
  }

  private isReadDirectly({ spec }: IssuerRegistration): boolean {
    return !this.registrar.backend.mirror?.sourceOf(spec);
  }

  private async mark(record: IssuerRegistration, mark: Mark): Promise<void> {
    const { metadata, status = {} } = record;
    const { uid, generation = 0 } = metadata;
    const { state, reason = state, trial, blocksReload } = mark;
    const standing = stateOf(record) === state ? conditionOf(record, 'Ready')?.message : undefined;
    const Ready = condition(isActive(state), reason, mark.message ?? standing ?? MESSAGES[state]);
    const now = new Date().toISOString();
    const conditions = mergeConditions(status.conditions ?? [], { Ready }, { generation, now });
    const verdict = state === 'Pending' ? {} : { state, trial, blocksReload, observedGeneration: generation };
    const changes = mergePatch(status, { ...status, ...verdict, conditions });
    if (!changes) return;
    const patch = { metadata: { uid }, status: changes };
    try {
      await this.statusWrites.add(() => this.kube.patch(ISSUER_REGISTRATION, metadata, patch, 'status'));
    } catch (error) {
      // The record was deleted or made anew meanwhile.
      if (!(error instanceof KubeError && [404, 409, 422].includes(error.code))) throw error;
    }
  }
}
