import { parseKey } from '../../src/api/fingerprint.ts';
import { isPaused } from '../../src/api/kind.ts';
import type { Action, Plan, Purpose } from '../../src/api/plan.ts';
import { Problem, type ProblemFacts } from '../../src/api/problem.ts';
import type { Inputs } from '../../src/api/run.ts';
import { keyOf, type Found } from '../cluster/objects.ts';
import { explain } from '../cluster/session.ts';
import { changeOf, type Planned } from './report.ts';

export interface Asked extends Found {
  /** What applying the manifest does to the object itself. */
  own?: Action;
  purpose: Purpose;
  plan: Plan;
  inputs: Inputs;
}

/** A wait is an error unless something in this plan will end it. */
export function verdictsOn(all: Asked[]): Planned[] {
  const changing = all.filter(({ own, plan }) => own ?? plan.steps?.length).map(keyOf);
  const made = all.flatMap(({ plan }) => plan.makes ?? []);
  const coming = new Set([...changing, ...made]);
  const comingTypes = new Set([...coming].map((key) => parseKey(key)?.type));

  function willPass({ handling, reason, awaits }: ProblemFacts, asked: Asked): boolean {
    if (handling !== 'wait' || reason === 'Forbidden') return false;
    if (asked.purpose === 'remove') return true;
    // A selector may be met by what an object makes, whose labels are not known yet.
    const { type: selected, query: selector } = parseKey(awaits ?? '') ?? {};
    if (selector) return made.some((key) => key.startsWith(`${selected}/${selector.namespace}/`));
    if (awaits) return coming.has(awaits);
    return Object.keys(asked.inputs).some((key) => {
      const { type, query } = parseKey(key) ?? {};
      return query
        ? type !== parseKey(keyOf(asked))?.type && comingTypes.has(type)
        : key !== keyOf(asked) && coming.has(key);
    });
  }

  // An object whose waits will pass comes too, and may be what another waits for.
  for (let known = -1; known < coming.size;) {
    known = coming.size;
    for (const asked of all)
      if (asked.plan.problems?.length && asked.plan.problems.every((problem) => willPass(problem, asked)))
        coming.add(keyOf(asked));
  }

  return all.map((asked) => {
    const { kind, object, own, purpose, plan } = asked;
    const { steps = [], problems = [], heldBack = [], again } = plan;
    const errors = problems.filter((problem) => !willPass(problem, asked));
    const later = problems.find((problem) => !errors.includes(problem))?.message;
    const notes = [
      isPaused(object, kind) && purpose === 'revoke' && 'It is paused, so nothing else would be done for it.',
      later
        ? `The rest is known later: ${later}`
        : again && steps.length > 0 && 'Further steps may follow from these.',
    ];
    return {
      kind: kind.kind,
      group: kind.group,
      namespace: object.metadata.namespace,
      name: object.metadata.name,
      changes: [...(own ? [own] : []), ...steps].map(changeOf),
      heldBack: heldBack.length > 0 ? heldBack.map(changeOf) : undefined,
      note: notes.filter(Boolean).join(' ') || undefined,
      error: [...new Set(errors.map((facts) => explain(new Problem(facts))))].join(' ') || undefined,
    };
  });
}
