import type { Visit } from '../origin.ts';

export interface Reply {
  status: number;
  /** Text and bytes are sent as they are, anything else as JSON. */
  body: unknown;
  headers?: Record<string, string>;
}

/** Runs as one transaction. The body of a GET is its query. */
export type Route = (visit: Visit, body: string) => Reply;

export const ok = (body: unknown): Reply => ({ status: 200, body });
