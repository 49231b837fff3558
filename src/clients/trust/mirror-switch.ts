import { canonical } from '../../api/fingerprint.ts';
import type { Progress } from '../../api/trust/schema.ts';
import {
  failureOf,
  isSameAddress,
  mirrorCondition,
  otherRoute,
  planMirror,
  type MirrorFacts,
} from '../../plan/trust/mirror.ts';
import type { Kube } from '../kube/kube.ts';
import { log } from '../log.ts';
import type { Mirroring } from './backend.ts';
import type { Mirror } from './mirror.ts';
import { saveProgress } from './progress.ts';

// A revocation waits for this look, and only a refusal matters to it.
const GLANCE_MS = 2000;
const NO_CRD = 'The CRD IssuerMirror is missing. Apply the output of authloom crds --modules trust.';

export type FileFacts = Pick<MirrorFacts, 'file' | 'hasIssuers' | 'lagMs'>;

/** Moves the file to the mirror and away from it, and keeps that on the IssuerPublisher. */
export class MirrorSwitch {
  constructor(
    private readonly kube: Kube,
    private readonly mirror: Mirror,
  ) {}

  /** Gives the new progress if the file must change for it. */
  async advance(mirroring: Mirroring, facts: FileFacts): Promise<Progress | undefined> {
    const { progress, copies, hasTrial } = mirroring;
    const wanted = this.mirror.wanted();
    const glance = progress.mirror && (await this.mirror.obstacleAt(progress.mirror, GLANCE_MS));
    const refused = !copies.served || (glance?.refused ?? false);
    const mayStart = facts.file === 'idle' && !progress.trial && !isSameAddress(progress.mirror, wanted);
    const obstacle = refused || mayStart ? await this.obstacle(mirroring) : progress.obstacle;
    // Asked before the entry is written too: its copy must be there first.
    const accepted = progress.trial && copies.served && (await this.mirror.passes(progress.trial));
    const trial = accepted ? 'accepted' : hasTrial ? 'written' : 'absent';

    const next = planMirror(progress, { ...facts, now: Date.now(), wanted, obstacle, refused, trial });
    if (next.trial && next.trial.startedAt !== progress.trial?.startedAt)
      await this.mirror.passes(next.trial);
    await this.save(next);
    return canonical([next.mirror, next.trial]) === canonical([progress.mirror, progress.trial])
      ? undefined
      : next;
  }

  /** After a failed reload. Gives the new progress if there is another way to try. */
  async reroute(mirroring: Mirroring): Promise<Progress | undefined> {
    const facts = { now: Date.now(), wanted: this.mirror.wanted(), obstacle: await this.obstacle(mirroring) };
    const next = otherRoute(mirroring.progress, facts);
    if (next) await this.save(next);
    return next;
  }

  /** For a trial whose entry did not fit. */
  async giveUp({ trial, ...progress }: Progress): Promise<void> {
    if (trial)
      await this.save({
        ...progress,
        failure: failureOf(progress, trial, { now: Date.now(), certain: true }),
      });
  }

  async save(progress: Progress): Promise<void> {
    const Ready = mirrorCondition(progress, this.mirror.wanted());
    const isNews = await saveProgress(this.kube, progress, Ready);
    if (isNews) log[Ready.status === 'True' || progress.trial ? 'info' : 'warn'](Ready.message);
  }

  private async obstacle({ copies }: Mirroring): Promise<string | undefined> {
    const wanted = this.mirror.wanted();
    return copies.served ? wanted && (await this.mirror.obstacleAt(wanted))?.message : NO_CRD;
  }
}
