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

export const retry = (reason: string, message: string): Problem =>
  new Problem({ handling: 'retry', reason, message });

export const wait = (reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'wait', reason, message, pollMs });

export const waitFor = (awaits: string, reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'wait', reason, message, awaits, pollMs });

export const stall = (reason: string, message: string, pollMs?: number): Problem =>
  new Problem({ handling: 'stall', reason, message, pollMs });

export const messageOf = (error: unknown): string =>
  typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
