import { ClientError, Status } from 'nice-grpc';
import { Problem, messageOf, stall, type Handling, type ProblemFacts } from '../../api/problem.ts';

export class ZitadelError extends Problem {
  constructor(
    readonly code: Status,
    /** Zitadel's own name for the error, such as COMMAND-2m8vx. Its text is translated, so match this. */
    readonly id: string | undefined,
    facts: ProblemFacts,
    /** False after a deadline, or with no connection. */
    readonly answered: boolean = true,
  ) {
    super(facts);
  }
}

export function unanswered(url: string, cause: string): ZitadelError {
  const message = `Zitadel at ${url} does not answer: ${cause}. Check that it runs and can be reached.`;
  const facts = { handling: 'retry', reason: 'ZitadelUnavailable', message } as const;
  return new ZitadelError(Status.UNAVAILABLE, undefined, facts, false);
}

// Credentials may be in a file, and nothing watches one.
const CREDENTIALS_POLL_MS = 60_000;

export const invalidCredentials = (message: string): Problem =>
  stall('InvalidCredentials', message, CREDENTIALS_POLL_MS);

/** True only where Zitadel looked and found nothing. It also says NOT_FOUND when it could not look. */
export const isGone = (error: unknown): boolean =>
  error instanceof ZitadelError && error.reason === 'ZitadelNotFound';

export const unlessGone = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) => (isGone(error) ? undefined : Promise.reject(error)));

export const hasCode = (error: unknown, code: Status, id?: string): boolean =>
  error instanceof ZitadelError && error.code === code && (id === undefined || error.id === id);

const REFUSALS = [
  Status.INVALID_ARGUMENT,
  Status.NOT_FOUND,
  Status.ALREADY_EXISTS,
  Status.PERMISSION_DENIED,
  Status.RESOURCE_EXHAUSTED,
  Status.FAILED_PRECONDITION,
  Status.UNAUTHENTICATED,
];

/** True where the call is known to have written nothing. After any other error it may have. */
export const wasRefused = (error: unknown): boolean => REFUSALS.some((code) => hasCode(error, code));

/** Two writes wanted the same place in an event sequence, and this one wrote nothing. */
export const collided = (error: unknown): boolean =>
  hasCode(error, Status.UNKNOWN) && messageOf(error).includes('SQLSTATE 23505');

export async function unlessCode(code: Status, call: Promise<unknown>): Promise<void> {
  await call.catch((error: unknown) => {
    if (!hasCode(error, code)) throw error;
  });
}

// Real refusals have the same code, so only the ID tells that an update had nothing to change.
const NO_CHANGE = [
  ...['COMMAND-2m8vx', 'COMMAND-1m88i', 'COMMAND-2n8vs', 'COMMAND-6m9gs', 'COMMAND-Rs8fy'],
  ...['ORG-4VSdf', 'Org-DAs21', 'ORG-0JFSr', 'INSTANCE-5M9vdd', 'INSTANCE-9jlsf', 'INSTANCE-0psjF'],
];

/** Lets an update run twice. `ids` are those by which this call says that it has nothing to change. */
export async function unlessUnchanged(update: Promise<unknown>, ids = NO_CHANGE): Promise<void> {
  await update.catch((error: unknown) => {
    if (!ids.some((id) => hasCode(error, Status.FAILED_PRECONDITION, id))) throw error;
  });
}

const NO_MEMBERSHIP = 'AUTHZ-cdgFk';

type Class = [handling: Handling, reason: string, nextMove?: string];

const CLASSES: Partial<Record<Status, Class>> = {
  [Status.NOT_FOUND]: ['retry', 'ZitadelNotFound'],
  [Status.PERMISSION_DENIED]: [
    'retry',
    'ZitadelPermissionDenied',
    'Give the account the role that this needs.',
  ],
  [Status.UNAUTHENTICATED]: [
    'retry',
    'ZitadelUnauthenticated',
    'Check that the credentials are valid, and are for this instance.',
  ],
  [Status.INVALID_ARGUMENT]: ['stall', 'ZitadelRefused', 'Correct the spec.'],
  [Status.ALREADY_EXISTS]: ['retry', 'ZitadelRefused'],
  [Status.FAILED_PRECONDITION]: ['retry', 'ZitadelRefused'],
};

export const CHECK_HOST = 'Check that the host, or the instance-host header, is its domain.';

function classify(code: Status, id: string | undefined, details: string): Class {
  if (code === Status.NOT_FOUND && details.includes('unable to set instance'))
    return ['retry', 'ZitadelInstanceNotFound', CHECK_HOST];
  return CLASSES[id === NO_MEMBERSHIP ? Status.PERMISSION_DENIED : code] ?? ['retry', 'ZitadelUnavailable'];
}

interface Call {
  method: string;
  url: string;
  /** Whether any header came back. */
  replied?: boolean;
  retryAfterMs?: number;
}

export function zitadelError(error: unknown, { method, url, replied, retryAfterMs }: Call): Problem {
  if (error instanceof Problem) return error;
  if (!(error instanceof ClientError)) return unanswered(url, messageOf(error));
  const { code, details } = error;
  // grpc-js adds times and notes, which would make one problem read differently on each pass.
  const cause = details
    .replace(/ \(\d{4}-\d\d-\d\dT[^)]*\)|\.? Resolution note:.*$/gs, '')
    .replace(/\.$/, '');
  if (code === Status.UNAVAILABLE && !replied) return unanswered(url, cause);
  const id = /\(([\w-]+)\)\s*$/.exec(details)?.[1];
  const [handling, reason, nextMove = ''] = classify(code, id, details);
  const message = `${method} at ${url} failed: ${cause} (${Status[code]}). ${nextMove}`.trim();
  return new ZitadelError(code, id, { handling, reason, message, pollMs: retryAfterMs });
}
