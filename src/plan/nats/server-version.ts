import type { Account } from '../../api/nats/account-schema.ts';
import { wait, type Problem } from '../../api/problem.ts';
import { hasCallout } from './callout.ts';
import { firstServedBy } from './mappings.ts';

const UPGRADE_POLL_MS = 60_000;

/** A server takes a JWT with fields that it does not know, and ignores them. */
export function serverTooOld({ spec }: Account, system: string, version = ''): Problem | undefined {
  const minor = Number(/^2\.(\d+)\./.exec(version)?.[1] ?? Infinity);
  const tooOld = (ignored: string, needed: number): Problem =>
    wait(
      'ServerTooOld',
      `${system} runs nats-server ${version}, which ignores ${ignored}. Upgrade it to 2.${needed} or later, or change the spec.`,
      UPGRADE_POLL_MS,
    );
  if (minor < 10 && hasCallout(spec.authorization))
    return tooOld('spec.authorization and admits users by their creds alone', 10);
  for (const [source, destinations] of Object.entries(spec.mappings ?? {})) {
    const needed = firstServedBy(source, destinations);
    if (minor < needed) return tooOld(`spec.mappings["${source}"]`, needed);
  }
  return undefined;
}
