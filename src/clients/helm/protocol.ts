/** The guard stops Helm when the worker has not told it to go on for this long. */
export const SILENCE_LIMIT_MS = 12_000;
export const KILL_GRACE_MS = 4000;

export interface GuardedCommand {
  args: string[];
  input: string;
  /** Its working folder, which is removed afterwards. */
  folder: string;
  deadlineMs: number;
}

export type GuardMessage = 'go on' | 'stop';

export interface GuardResult {
  succeeded: boolean;
  stopped?: 'deadline' | 'interrupted';
  errors: string;
}
