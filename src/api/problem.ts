/**
 * retry: try again with backoff. wait: until a named dependency changes.
 * stall: until the input changes or someone asks again.
 */
export type Handling = 'retry' | 'wait' | 'stall';

export interface ProblemFacts {
  handling: Handling;
  /** One PascalCase word. It becomes the condition's reason. */
  reason: string;
  /** Names the object, the cause and the next move, and stays the same between passes. */
  message: string;
  /** For a dependency that cannot be watched, how soon to look again. For a retry, how long a server asked us to stay away. */
  pollMs?: number;
  /** The object that is waited for, by `objectKey`, so that `authloom plan` can tell whether it will come. */
  awaits?: string;
}

export class Problem extends Error implements ProblemFacts {
  override readonly name = 'Problem';
  declare readonly handling: Handling;
  declare readonly reason: string;
  declare readonly pollMs?: number;
  declare readonly awaits?: string;

  constructor({ handling, reason, message, pollMs, awaits }: ProblemFacts) {
    super(message);
    Object.assign(this, { handling, reason, pollMs, awaits });
  }

  get facts(): ProblemFacts {
    const { handling, reason, message, pollMs, awaits } = this;
    return { handling, reason, message, pollMs, awaits };
  }
}

export const retry = (reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'retry', reason, message, pollMs });

export const wait = (reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'wait', reason, message, pollMs });

export const waitFor = (awaits: string, reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'wait', reason, message, awaits, pollMs });

export const stall = (reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'stall', reason, message, pollMs });

export const messageOf = (error: unknown): string =>
  typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);

function asValue(error: unknown): Problem {
  if (error instanceof Problem) return error;
  throw error;
}

/** Gives a Problem as a value, for work that can go on without this part. */
export function tried<T>(work: () => Promise<T>): Promise<T | Problem>;
export function tried<T>(work: () => T): T | Problem;
export function tried(work: () => unknown): unknown {
  try {
    const result = work();
    return result instanceof Promise ? result.catch(asValue) : result;
  } catch (error) {
    return asValue(error);
  }
}

export const unlessProblem = <T>(value: T | Problem): T | undefined =>
  value instanceof Problem ? undefined : value;

export const problemIn = (value: unknown): Problem | undefined =>
  value instanceof Problem ? value : undefined;

export function required<T>(value: T | Problem): T {
  if (value instanceof Problem) throw value;
  return value;
}

export const problemsAmong = (...values: unknown[]): Problem[] =>
  values.filter((one) => one instanceof Problem);

/** For a plan's `problems`. */
export const factsOf = (...values: unknown[]): Problem['facts'][] =>
  problemsAmong(...values).map(({ facts }) => facts);
