// Why one of the chart's Jobs fails or hangs, from Zitadel's log.
import { parseDocument } from 'yaml';
import { tried, unlessProblem } from '../../api/problem.ts';
import { isMap } from '../status.ts';
import { secretNamed, type Observation } from './observation.ts';
import { secretsReadBy } from './rendered.ts';
import { listAt, textAt } from './values.ts';
import { hasFailed, type Pod } from './workloads.ts';

const CAUSE_LIMIT = 500;
const SEVERE = /\blevel"?[=:]"?(error|fatal|panic)|^(Error|panic):/i;
const UNFINISHED_STEP = 'migration already started';
const NO_DATABASE = 'retrying initial database connection';
// These differ from line to line, or tell an operator nothing.
const NOISE = /"?\b(time|level|caller|source|stream|version)"?[=:]("[^"]*"|[^\s,]*),?\s*/g;

const linesOf = (log: string): string[] => log.split('\n').filter((line) => line.trim());

/** Of a container that has failed, the last error. Of one that runs, what it keeps waiting for. */
export function causeInLog(log: string, { failed }: { failed: boolean }): string | undefined {
  const lines = linesOf(log);
  const last = lines.at(-1);
  const isWaiting = [UNFINISHED_STEP, NO_DATABASE].some((sign) => last?.includes(sign));
  const cause = failed ? (lines.findLast((line) => SEVERE.test(line)) ?? last) : isWaiting ? last : undefined;
  return cause?.replace(NOISE, '').trim();
}

function secretLeavesOf(value: unknown, key = ''): string[] {
  if (typeof value === 'object' && value)
    return Object.entries(value).flatMap(([name, inner]) => secretLeavesOf(inner, name));
  return /password|secret|key|token|dsn/i.test(key) ? [String(value)] : [];
}

/** All that the pod has from Secrets, apart from usernames, and the secret parts of a settings file or a DSN. */
function secretsKnownTo(seen: Observation, pod: Pod): string[] {
  return secretsReadBy(pod).flatMap(({ name, key }) =>
    Object.entries(secretNamed(seen, name)?.data ?? {})
      .filter(([found]) => (key ?? found) === found && !/user(name)?$/i.test(found))
      .flatMap(([, base64]) => {
        const text = Buffer.from(base64, 'base64').toString().trim();
        const file = parseDocument(text);
        const settings: unknown = file.errors.length > 0 ? undefined : file.toJS();
        const passwords = [...text.matchAll(/(?:password\s*=\s*'?|:\/\/[^:]*:)([^\s'@&]+)/gi)];
        const parts = isMap(settings) ? secretLeavesOf(settings) : linesOf(text);
        return [text, ...parts, ...passwords.map(([, password = '']) => password)];
      }),
  );
}

function cleanupAdvice({ metadata }: Pod, container: unknown): string {
  const args = listAt(container, 'args').map(String);
  const configs = args.flatMap((arg, at) => (arg === '--config' ? [arg, args[at + 1]] : []));
  const job = `job/${metadata.ownerReferences?.[0]?.name}`;
  const exec = `kubectl -n ${metadata.namespace} exec ${job} -c ${textAt(container, 'name')}`;
  const command = [exec, '-- /app/zitadel setup cleanup', ...configs].join(' ');
  return `An earlier setup was killed half-way, and each new one waits for it. If no other setup runs on this database, run this while the Job does: ${command}`;
}

/** A sentence, scrubbed. Undefined if the log has no cause, or cannot be read. */
export function logCauseOf(seen: Observation, pod: Pod): string | undefined {
  const statuses = [...(pod.status?.containerStatuses ?? []), ...(pod.status?.initContainerStatuses ?? [])];
  const zitadel = listAt(pod.spec, 'containers').find((container) =>
    ['init', 'setup'].includes(String(listAt(container, 'args')[0])),
  );
  const failed = statuses.find((status) => hasFailed(pod, status));
  const { name } =
    failed ?? statuses.find((one) => one.name === textAt(zitadel, 'name') && one.state?.running) ?? {};
  const read = (): string | undefined => {
    const cause = name && causeInLog(seen.logOf(pod.metadata, name), { failed: !!failed });
    if (cause?.includes(UNFINISHED_STEP)) return cleanupAdvice(pod, zitadel);
    return cause && `Its log says: ${seen.scrub(cause, secretsKnownTo(seen, pod)).slice(0, CAUSE_LIMIT)}`;
  };
  return unlessProblem(tried(read));
}
