import { retry, stall, type Problem } from '../../api/problem.ts';
import { scrub } from '../secrecy.ts';
import type { GuardResult } from './protocol.ts';

const CAUSE_LIMIT = 1500;
const BAD_VALUES =
  /execution error|parse error|template: |values don't meet|requires kubeVersion|error converting YAML|executing ".*" at </;

/** Helm's error on one line, without its warnings. It is not scrubbed, and so not shortened. */
export function causeIn(output: string): string {
  const error = output.slice(Math.max(output.search(/^Error: /m), 0));
  const line = error
    .replace(/^Error: ((UPGRADE|INSTALLATION) FAILED: )?/, '')
    .replace(/Use --debug.*/s, '')
    .trim();
  return line.endsWith('.') ? line : `${line || 'Helm gave no reason'}.`;
}

export const causeOf = ({ errors, stopped }: GuardResult): string =>
  stopped === 'deadline'
    ? 'Helm passed its deadline.'
    : causeIn(scrub(errors)).replace(/\s+/g, ' ').slice(0, CAUSE_LIMIT);

/** For a Helm that gave up before it wrote anything. */
export function refusalOf(result: GuardResult, release: string): Problem {
  const cause = causeOf(result);
  const offline = 'Without access to it, set --helm-skip-schema-validation.';
  if (result.errors.includes('failing loading'))
    return retry('ChartUnavailable', `The chart's schema refers to the internet: ${cause} ${offline}`);
  return BAD_VALUES.test(result.errors)
    ? stall(
        'ValuesRefused',
        `The chart refuses the values, and nothing was changed: ${cause} Correct the spec.`,
      )
    : retry('HelmFailed', `Helm could not start on ${release}, and nothing was changed: ${cause}`);
}

/** From a revision's description. A Helm that was stopped says "context canceled". */
export function upgradeFailureIn(description = ''): string | undefined {
  const [, errors] = /^Upgrade "[^"]*" failed: (.*)/s.exec(description) ?? [];
  return !errors || errors.includes('context canceled') ? undefined : causeOf({ succeeded: false, errors });
}
