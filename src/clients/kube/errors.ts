import { Problem, retry, stall, wait, type ProblemFacts } from '../../api/problem.ts';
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

export const hasReason = (error: unknown, ...reasons: string[]): boolean =>
  error instanceof Problem && reasons.includes(error.reason);

/** Undefined in place of a failure with this reason. */
export const unless = <T>(reason: string, request: Promise<T>): Promise<T | undefined> =>
  request.catch((error: unknown) => (hasReason(error, reason) ? undefined : Promise.reject(error)));

export interface Attempt {
  verb: string;
  type: Resource;
  /** The object or collection, as messages name it. */
  target: string;
}

function classify(
  code: number,
  body: string,
  { verb, type, target }: Attempt,
  retryAfterMs?: number,
): Problem {
  const reply = parseJson(body) as { message?: string; details?: Partial<Name> } | undefined;
  const cause = `Cannot ${verb} ${target}: ${reply?.message ?? `HTTP ${code}`}`;
  if (code === 404 && !reply?.details?.name) {
    const served = `${type.plural}.${type.group}/${type.version}`;
    return wait(
      'CrdMissing',
      `The cluster does not serve ${served}, which ${target} needs. Install its CRD.`,
    );
  }
  if (code === 404) return retry('NotFound', cause);
  if (code === 403 && reply?.message?.includes(' cannot ')) {
    const verbs = verb === 'get' || verb === 'list' ? '"get", "list", "watch"' : `"${verb}"`;
    const rule = `{apiGroups: ["${type.group}"], resources: ["${type.plural}"], verbs: [${verbs}]}`;
    return wait(
      'Forbidden',
      `The worker may not ${verb} ${target}. Grant it the rule ${rule}.`,
      PERMISSION_POLL_MS,
    );
  }
  if (code === 409) return retry('WriteConflict', cause);
  if (code === 400 || code === 422) return stall('Rejected', cause);
  return retry(code === 403 ? 'Refused' : 'KubernetesUnavailable', cause, retryAfterMs);
}

/** A refusal by the API server. */
export const kubeError = (code: number, body: string, attempt: Attempt, retryAfterMs?: number): KubeError =>
  new KubeError(code, classify(code, body, attempt, retryAfterMs));
