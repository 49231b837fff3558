// What a resource's status and Secret tell a rotation.
import { problemIn, tried, wait } from '../../api/problem.ts';
import { rotationsOf, type Holder } from '../../api/rotation.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import type { InUse } from '../rotation.ts';
import { idsIn } from './ids.ts';
import { requireWritable } from './secret-writes.ts';
import type { Secrets } from './secret.ts';

export const DAY_MS = 86_400_000;
const RECORDED_WITHIN_MS = 1000;

export const rotateCommand = ({ kind, metadata }: Managed): string =>
  `authloom rotate ${kind.toLowerCase()}/${metadata.name} -n ${metadata.namespace}`;

/** A rotation has replaced it. Putting it back into the Secret does not undo that. */
export const isRetiring = (object: Managed, id?: string): boolean =>
  Object.values(rotationsOf(object)).some(({ retiring = [] }) => retiring.some((old) => old.id === id));

/** A rotation is between writing the Secret and recording that. */
export const isStoring = (object: Managed): boolean =>
  Object.values(rotationsOf(object)).some(({ next }) => next?.storing);

/** `isRecorded`: the status names it. Until then nothing says whose it is. */
export function inUseIn(secrets: Secrets, id: string, { isRecorded }: { isRecorded: boolean }): InUse {
  const { metadata, status = {} } = secrets.object;
  const { instanceId, origin, secret } = status;
  const message = `This resource has yet to take over what Secret ${secrets.layout.name} holds. The rotation follows.`;
  const obstacle =
    isRecorded && instanceId && origin && secret
      ? problemIn(tried(() => requireWritable(secrets)))
      : wait('NotServedYet', message, RECORDED_WITHIN_MS);
  return {
    id,
    holder: { ...idsIn(status), instanceId } as Holder,
    secret: `${metadata.namespace}/${secret?.name ?? secrets.layout.name}`,
    obstacle: obstacle?.facts,
  };
}

/** One that was found or inherited may have been given a longer life than the spec asks for, and then its age is unknown. */
export function lifeOf({ status }: Managed, now: number): Pick<InUse, 'issuedAt' | 'expiresAt'> {
  const { expiresAt, expirationDays = NaN } = status ?? {};
  const issuedAt = Date.parse(expiresAt ?? '') - expirationDays * DAY_MS;
  return {
    expiresAt: expiresAt || undefined,
    issuedAt: issuedAt < now + DAY_MS ? new Date(issuedAt).toISOString() : undefined,
  };
}
