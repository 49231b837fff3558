// The steps of the back end's one writer. Each reads the records and the back end afresh.
import { Problem, tried } from '../../src/api/problem.ts';
import type { ForeignIssuer } from '../../src/api/trust/backend.ts';
import type { IssuerRegistration } from '../../src/api/trust/schema.ts';
import { WORKER_BUSY, type PublisherSteps } from '../../src/api/trust/steps.ts';
import { fetchJson } from '../../src/clients/https/request.ts';
import { poll } from '../../src/clients/step.ts';
import { DOCUMENT_LIMIT, discoveryUrlOf, probeIssuer } from '../../src/clients/trust/issuer.ts';
import { planIsolation } from '../../src/plan/trust/failed-reload.ts';
import type { Mark } from '../../src/plan/trust/marks.ts';
import { entriesOf, planWrite, type Publication } from '../../src/plan/trust/publication.ts';
import { withdrawAbandoned } from './orphans.ts';
import { saveProgress, setMarks } from './progress.ts';
import { observePublished } from './records.ts';
import { explainDelay, mirrorObstacle, review } from './review.ts';
import type { Services } from './services.ts';

/** A step gives what keeps the API server from loading the file, if it finds that. */
export type PublisherEffects = {
  [Name in keyof PublisherSteps]: (args: PublisherSteps[Name]) => Promise<string | undefined> | Promise<void>;
} & {
  reviewIssuers(): Promise<Publication>;
  explainIssuerDelay(message: string): Promise<void>;
};

/** Only the platform's own issuers are called without the guard. */
async function answers({ issuerURL, discoveryURL, ca }: ForeignIssuer): Promise<boolean> {
  const request = { guard: 'none', limitBytes: DOCUMENT_LIMIT, tls: { ca: ca || undefined } } as const;
  return (await fetchJson(discoveryURL || discoveryUrlOf(issuerURL), request).catch(() => false)) !== false;
}

/** Leaves out an issuer that fails, until its owner asks again. A call that is turned away is no answer yet. */
async function probe({ policy }: Services, record: IssuerRegistration): Promise<Mark[]> {
  const ask = async (): Promise<Mark[] | undefined> => {
    const failure = await tried(() => probeIssuer(record.spec.issuerURL, [record.spec.ca], policy));
    if (!(failure instanceof Problem)) return [];
    const { reason, message } = failure;
    return reason === WORKER_BUSY ? undefined : [{ record, state: 'LeftOut', reason, message }];
  };
  return (await poll(ask, { timeoutMs: 20_000, everyMs: 500 })) ?? [];
}

export const publisherEffects = (services: Services): PublisherEffects => ({
  reviewIssuers: () => review(services),
  explainIssuerDelay: (message) => explainDelay(services, message),

  async probeIssuers({ additions }) {
    const { wanted } = entriesOf(await observePublished(services), additions);
    await setMarks(services, (await Promise.all(wanted.map((record) => probe(services, record)))).flat());
  },

  async writeIssuers({ additions }) {
    await withdrawAbandoned(services);
    const reloads = await services.reloads();
    const seen = await observePublished(services);
    const { progress, entries, marks = [] } = planWrite(seen, additions, reloads);
    // Noted first: a removal leaves no other trace.
    if (progress) await saveProgress(services, progress);
    const rejected = entries && (await seen.contents.replace(entries));
    const markOf = (mark: Mark): Mark => {
      const refusal = rejected?.get(mark.record.metadata.name);
      return refusal ? { ...mark, ...refusal, state: 'Refused' } : mark;
    };
    await setMarks(services, marks.map(markOf));
  },

  async isolateIssuers() {
    const seen = await observePublished(services);
    const { foreign, file } = seen.contents;
    const obstacle = await mirrorObstacle(services, file);
    const answered = await Promise.all(foreign.map(answers));
    const silent = foreign.find((_issuer, at) => !answered[at]);
    const plan = planIsolation(seen, { silent, obstacle, wanted: services.mirror.wanted() });
    // The progress comes last: until it has changed, a new run takes this step again.
    await setMarks(services, plan.marks);
    await saveProgress(services, plan.progress);
    return plan.obstacle;
  },
});
