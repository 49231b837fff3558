import { Problem, messageOf } from '../../api/problem.ts';
import type { IssuerRegistration, Progress } from '../../api/trust/schema.ts';
import {
  isActive,
  isExcluded,
  planPublication,
  stateOf,
  suspectGroups,
  type Publication,
} from '../../plan/trust/publication.ts';
import { isOutstanding } from '../../plan/trust/reload.ts';
import { fetchJson } from '../https/request.ts';
import type { Kube } from '../kube/kube.ts';
import { log } from '../log.ts';
import type { Contents, ForeignIssuer } from './backend.ts';
import { DOCUMENT_LIMIT, discoveryUrlOf, probeIssuer, type IssuerPolicy } from './issuer.ts';
import { Marks, type Mark } from './marks.ts';
import { MirrorSwitch } from './mirror-switch.ts';
import { TRIAL_ID } from './mirror.ts';
import type { Reloads } from './onboarding.ts';
import type { Registrar } from './registrar.ts';

interface Plan extends Publication {
  contents: Contents;
  withdrawals: boolean;
  /** The file must be written for the mirror's sake. */
  rerouted: boolean;
}

export interface Review {
  put: number;
  remove: number;
  /** Something is written that the API server is known not to run yet. */
  awaitsReload: boolean;
  /** The API server runs other contents, whoever changed them. */
  lags?: boolean;
  /** A mirror is on trial, which only further reviews end. */
  trying?: boolean;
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

const isReadDirectly = ({ mirroring }: Contents, { spec }: IssuerRegistration): boolean =>
  !mirroring?.isMirrored(spec);

/** The server has failed a reload, and does not run our last write. This outlives the run that wrote it. */
const isStuck = ({ mirroring, hash }: Contents, reloads?: Reloads): boolean =>
  mirroring?.progress.writtenAt !== undefined &&
  reloads !== undefined &&
  reloads.hash !== hash &&
  reloads.failures > 0;

/** The steps of the back end's one writer. Each reads the records and the back end afresh. */
export class Writer {
  private readonly marks: Marks;

  constructor(
    private readonly kube: Kube,
    private readonly registrar: Registrar,
    private readonly policy: IssuerPolicy,
  ) {
    this.marks = new Marks(kube);
  }

  /** Tells each record where it stands, and says what is left to write. */
  async review(additions: boolean): Promise<Review> {
    const { backend } = this.registrar;
    const first = await this.plan(additions);
    await this.updateCopies(first);
    const reloads = await backend.reloads();
    const plan = (await this.advance(first, reloads, additions)) ? await this.plan(additions) : first;
    const { wanted, put, remove, refused, contents, withdrawals, rerouted } = plan;
    const loaded = reloads?.hash === contents.hash;
    const state = !reloads ? 'Published' : loaded ? 'Loaded' : 'Written';
    const written = wanted.filter(
      (record) => contents.holds(record.spec) && (state !== 'Written' || !isActive(stateOf(record))),
    );
    await Promise.all([
      ...refused.map(({ record, refusal }) => this.marks.set(record, { state: 'Refused', ...refusal })),
      ...written.map((record) => this.marks.set(record, { state })),
    ]);
    if (contents.flaw) {
      await this.explainDelay(
        `The API server would refuse ${backend.title}: ${contents.flaw}. No issuer is added until the platform mends that.`,
      );
    }
    const { lagMs } = backend;
    const loadsAsOne = backend.loadsAsOne && wanted.some((record) => isReadDirectly(contents, record));
    const lags = state === 'Written';
    const trying = contents.mirroring?.progress.trial !== undefined;
    const awaitsReload = lags && !trying && (written.length > 0 || withdrawals || isStuck(contents, reloads));
    const puts = Math.max(put.length, Number(rerouted));
    return { put: puts, remove: remove.length, awaitsReload, lags, trying, loadsAsOne, lagMs };
  }

  /** Leaves out those that would fail the reload, until their owners ask again. Gives their IDs. */
  async probe(additions: boolean): Promise<string[]> {
    const { wanted, contents } = await this.plan(additions);
    const failed = await Promise.all(
      wanted
        .filter((record) => isReadDirectly(contents, record))
        .map(async (record) => {
          try {
            await probeIssuer(record.spec.issuerURL, [record.spec.ca], this.policy);
            return [];
          } catch (error) {
            if (!(error instanceof Problem)) throw error;
            await this.marks.set(record, { state: 'LeftOut', reason: error.reason, message: error.message });
            return [record.metadata.name];
          }
        }),
    );
    return failed.flat();
  }

  async write(additions: boolean): Promise<Write> {
    const reloads = await this.registrar.backend.reloads();
    const { wanted, put, remove, contents, rerouted } = await this.plan(additions);
    const progress = { ...contents.mirroring?.progress, writtenAt: new Date().toISOString() };

    const done = {
      put: put.map(({ metadata }) => metadata.name),
      removed: remove,
      awaitsReload: reloads !== undefined && !progress.trial,
    };
    if (put.length + remove.length === 0 && !rerouted) return done;

    // Noted first: a removal leaves no other trace.
    await this.mirrorSwitch?.save(progress);
    const rejected = await contents.replace(wanted.map(({ spec }) => spec));
    if (rejected.has(TRIAL_ID)) await this.mirrorSwitch?.giveUp(progress);
    await Promise.all(
      put.map((record) => {
        const refusal = rejected.get(record.metadata.name);
        if (refusal) return this.marks.set(record, { state: 'Refused', ...refusal });
        return this.marks.set(record, { state: reloads ? 'Written' : 'Published' });
      }),
    );
    return done;
  }

  /** After a failed reload: tries the other way to the issuers, sets the suspects aside, or says why no issuer of ours is to blame. */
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

    const next = contents.mirroring && (await this.mirrorSwitch?.reroute(contents.mirroring));
    if (next) {
      await this.readmit(records, contents, next);
      return { suspects: [] };
    }

    const round = new Date().toISOString();
    const markOf = (record: IssuerRegistration, group: number): Mark =>
      groups.length > 1
        ? { state: 'OnTrial', trial: `${round}/${group}` }
        : {
            state: 'LeftOut',
            blocksReload: true,
            reason: 'IssuerNotReachable',
            message: `The onboarding API server failed to load issuer ${record.spec.issuerURL}, although it answers the worker. Check that it is reachable from there too.`,
          };
    await Promise.all(
      groups.flatMap((group, at) => group.map((record) => this.marks.set(record, markOf(record, at)))),
    );
    return { suspects: groups.flat().map(({ metadata }) => metadata.name) };
  }

  /** Lets the owners that are waiting say what for. */
  async explainDelay(message: string): Promise<void> {
    const waiting = (await this.registrar.records()).filter((record) =>
      ['Pending', 'Written'].includes(stateOf(record)),
    );
    await Promise.all(waiting.map((record) => this.marks.set(record, { state: stateOf(record), message })));
  }

  private get mirrorSwitch(): MirrorSwitch | undefined {
    const { mirror } = this.registrar.backend;
    return mirror && new MirrorSwitch(this.kube, mirror);
  }

  private async plan(mayAdd: boolean): Promise<Plan> {
    const [records, contents] = await Promise.all([this.registrar.records(), this.registrar.backend.read()]);
    const limits = await this.registrar.limits(contents);
    // A removal makes a flawed file no worse. Newcomers wait for a trial, so that they need never be called.
    const additions = mayAdd && !contents.flaw && !contents.mirroring?.progress.trial;
    const publication = planPublication(records, contents, { limits, additions });
    return {
      ...publication,
      contents,
      withdrawals: records.some(({ spec }) => spec.withdrawn),
      rerouted: contents.mirroring?.isInStep(publication.wanted.map(({ spec }) => spec)) === false,
    };
  }

  /** Keys leave their copy at once. So neither a slow reload nor one that is under way lets them in. */
  private async updateCopies({ seated, contents: { mirroring, ours } }: Plan): Promise<void> {
    const held = seated.filter(({ metadata }) => ours.has(metadata.name)).map(({ spec }) => spec);
    await Promise.all([
      mirroring?.copies.emptyOthers(seated.map(({ metadata }) => metadata.name)),
      mirroring?.copies.put(held),
    ]).catch((error: unknown) => log.warn(`Cannot update the copies of the issuers: ${messageOf(error)}`));
  }

  /** Brings the recorded progress up to date. True if that changes what the file is to hold. */
  private async advance(plan: Plan, reloads: Reloads | undefined, additions: boolean): Promise<boolean> {
    const { contents, seated, remove } = plan;
    const { mirroring, ours, foreign, flaw, hash } = contents;
    if (!mirroring) return false;
    const { capacity, lagMs } = this.registrar.backend;
    const loaded = !reloads || reloads.hash === hash;
    const { writtenAt, ...settled } = mirroring.progress;
    const progress = isOutstanding(writtenAt, { loaded, now: Date.now(), lagMs })
      ? mirroring.progress
      : settled;

    const hasIssuers = ours.size > 0;
    const isSearching =
      (hasIssuers && isStuck(contents, reloads)) || seated.some((one) => stateOf(one) === 'OnTrial');
    const isBusy = !additions || remove.length > 0 || isSearching;
    const file = flaw || ours.size + foreign.length >= capacity ? 'unfit' : isBusy ? 'busy' : 'idle';
    const next = await this.mirrorSwitch?.advance({ ...mirroring, progress }, { file, hasIssuers, lagMs });
    if (next) await this.readmit(seated, contents, next);
    return next !== undefined;
  }

  /** With the mirror, an issuer that does not answer is in nobody's way. */
  private async readmit(
    records: IssuerRegistration[],
    { mirroring }: Contents,
    next: Progress,
  ): Promise<void> {
    if (mirroring?.progress.mirror || !next.mirror) return;
    const aside = records.filter((record) => isExcluded(stateOf(record)) && stateOf(record) !== 'Refused');
    await Promise.all(aside.map((record) => this.marks.set(record, { state: 'Written' })));
  }
}
