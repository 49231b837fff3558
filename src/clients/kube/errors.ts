import { Problem, type ProblemFacts } from '../../api/problem.ts';
import type { Name, Resource } from '../../api/resource.ts';
import { parseJson } from '../json.ts';

const PERMISSION_POLL_MS = 30_000;

export class KubeError extends Problem {
  constructor(
    /** 0 if the server did not answer. */
    readonly code: number,
    facts: ProblemFacts,
    /** The connection was refused, so nothing has happened. */
    readonly unsent = false,
  ) {
    super(facts);
  }
}

export const hasReason = (error: unknown, reason: string): boolean =>
  error instanceof Problem && error.reason === reason;

/** Undefined in place of a failure with this reason. */
export const unless = <T>(reason: string, request: Promise<T>): Promise<T | undefined> =>
  request.catch((error: unknown) => (hasReason(error, reason) ? undefined : Promise.reject(error)));

export interface Attempt {
  verb: string;
  type: Resource;
  /** The object or collection, as messages name it. */
  target: string;
}

/** Classifies a refusal by the API server. */
export function kubeError(
  code: number,
  body: string,
  { verb, type, target }: Attempt,
  retryAfterMs?: number,
): KubeError {
  const { message = `HTTP ${code}`, details } = (parseJson(body) ?? {}) as {
    message?: string;
    details?: Partial<Name>;
  };
  const cause = `Cannot ${verb} ${target}: ${message}`;
  const error = (facts: ProblemFacts): KubeError => new KubeError(code, facts);

  if (code === 404 && !details?.name) {
    return error({
      handling: 'wait',
      reason: 'CrdMissing',
      message: `The cluster does not serve ${type.plural}.${type.group}/${type.version}, which ${target} needs. Install its CRD.`,
    });
  }
  if (code === 404) return error({ handling: 'retry', reason: 'NotFound', message: cause });
  if (code === 403 && message.includes(' cannot ')) {
    return error({
      handling: 'wait',
      reason: 'Forbidden',
      message: `The worker may not ${verb} ${target}. Grant it the rule {apiGroups: ["${type.group}"], resources: ["${type.plural}"], verbs: [${verb === 'get' || verb === 'list' ? '"get", "list", "watch"' : `"${verb}"`}]}.`,
      pollMs: PERMISSION_POLL_MS,
    });
  }
  if (code === 409) return error({ handling: 'retry', reason: 'WriteConflict', message: cause });
  if (code === 400 || code === 422) return error({ handling: 'stall', reason: 'Rejected', message: cause });
  return error({
    handling: 'retry',
    reason: code === 403 ? 'Refused' : 'KubernetesUnavailable',
    message: cause,
    pollMs: retryAfterMs,
  });
}
