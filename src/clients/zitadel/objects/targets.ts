// Over REST: @zitadel/node knows neither a target's payload type nor its public keys.
import { ActionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/action/v2/action_service.js';
import { TargetFieldName } from '@zitadel/node/dist/api/generated/zitadel/action/v2/query.js';
import { stall } from '../../../api/problem.ts';
import { nanosOf } from '../../../api/provider/durations.ts';
import type { ValuesOf } from '../../../api/provider/fields.ts';
import { TARGET, TARGET_KEY } from '../../../api/provider/objects/actions.ts';
import { unlessGone } from '../errors.ts';
import { allPages } from '../paging.ts';
import { rest } from '../rest.ts';
import { shows } from '../trailing.ts';
import type { Service, Zitadel } from '../zitadel.ts';
import { unlessActive } from './active.ts';
import { serve, type Served } from './calls.ts';
import { IGNORE_CASE } from './services.ts';
import { rotationIn, signingKeyIn } from './signing-keys.ts';

export const actionService = (zitadel: Zitadel): Service<typeof ActionServiceDefinition> =>
  zitadel.service(ActionServiceDefinition);

/** An ID may come from a spec, and must stay one step of the path. */
const pathOf = (...steps: (string | undefined)[]): string =>
  ['/v2/actions/targets', ...steps.map((step = '') => step.replace(/[^\w-]/g, '_') || '_')].join('/');

const TYPES = { REST_WEBHOOK: 'restWebhook', REST_CALL: 'restCall', REST_ASYNC: 'restAsync' } as const;

type Target = ValuesOf<typeof TARGET.fields>;
type TargetJson = Pick<Target, 'name' | 'endpoint' | 'timeout' | 'payloadType'> &
  Partial<Record<(typeof TYPES)[keyof typeof TYPES], Pick<Target, 'interruptOnError'>>> & {
    signingKey?: string;
  };

const inSeconds = (duration: string): string => `${(Number(nanosOf(duration)) / 1e9).toFixed(9)}s`;

function jsonOf({ name, endpoint, timeout, payloadType, targetType, interruptOnError }: Target): TargetJson {
  const type = TYPES[targetType as keyof typeof TYPES];
  const settings = type === 'restAsync' ? {} : { interruptOnError };
  return { name, endpoint, timeout: timeout && inSeconds(timeout), payloadType, [type]: settings };
}

function valuesOf(json: TargetJson): Target {
  const { name, endpoint, timeout, payloadType = 'PAYLOAD_TYPE_UNSPECIFIED' } = json;
  const [targetType, type] = Object.entries(TYPES).find(([, one]) => json[one]) ?? [];
  const interruptOnError = (type && json[type]?.interruptOnError) ?? false;
  return { name, endpoint, timeout, payloadType, targetType, interruptOnError };
}

async function targetIds(zitadel: Zitadel, targetName?: string): Promise<string[]> {
  const filters = targetName ? [{ targetNameFilter: { targetName, method: IGNORE_CASE } }] : [];
  const request = { filters, sortingColumn: TargetFieldName.TARGET_FIELD_NAME_ID };
  return allPages(
    (pagination) => actionService(zitadel).listTargets({ ...request, pagination }),
    ({ targets }) => targets.map(({ id }) => id),
  );
}

const readTarget = async (zitadel: Zitadel, id: string): Promise<TargetJson | undefined> =>
  (await unlessGone(rest<{ target: TargetJson }>(zitadel, 'GET', pathOf(id))))?.target;

const target = serve(TARGET, {
  unique: true,
  async get(zitadel, { id }) {
    const found = await readTarget(zitadel, id);
    return found && { values: valuesOf(found), ...signingKeyIn(found) };
  },
  similar: (zitadel, { name }) => targetIds(zitadel, name),
  async check(_, { targetType, interruptOnError }, found) {
    if (targetType === 'REST_ASYNC' && interruptOnError && !found?.values.interruptOnError)
      throw stall('InvalidSpec', 'Zitadel does not wait for a REST_ASYNC target. Remove interruptOnError.');
  },
  async create(zitadel, wanted) {
    const made = await rest<TargetJson & { id: string }>(zitadel, 'POST', pathOf(), { json: jsonOf(wanted) });
    return { id: made.id, ...signingKeyIn(made) };
  },
  async update(zitadel, wanted, { changed }) {
    const json = { ...jsonOf(wanted), ...(rotationIn(wanted, changed) && { expirationSigningKey: '0s' }) };
    return signingKeyIn(await rest<TargetJson>(zitadel, 'POST', pathOf(wanted.id), { json }));
  },
  async reissue(zitadel, at) {
    const json = { ...jsonOf(at), expirationSigningKey: '0s' };
    return signingKeyIn(await rest<TargetJson>(zitadel, 'POST', pathOf(at.id), { json })).details ?? {};
  },
  works: async (zitadel, { id }, stored) =>
    (await readTarget(zitadel, id))?.signingKey === stored.signing_key,
  delete: (zitadel, { id }) => actionService(zitadel).deleteTarget({ id }),
  list: { all: async (zitadel) => (await targetIds(zitadel)).map((id) => ({ id })) },
});

interface PublicKey {
  keyId: string;
  publicKey: string;
  active?: boolean;
  fingerprint?: string;
  creationDate?: string;
  expirationDate?: string;
}

type KeyAt = { targetId?: string; id?: string };

async function keysOf(zitadel: Zitadel, { targetId }: KeyAt): Promise<PublicKey[]> {
  type Page = { publicKeys?: PublicKey[]; pagination?: { totalResult?: string; appliedLimit?: string } };
  const counted = (count = '0'): { toNumber(): number } => ({ toNumber: () => Number(count) });
  const keys = await allPages(
    async (page) => {
      const json = { pagination: page };
      const { publicKeys = [], pagination = {} } = await rest<Page>(
        zitadel,
        'POST',
        pathOf(targetId, 'publickeys', 'search'),
        { json },
      );
      return {
        publicKeys,
        pagination: {
          totalResult: counted(pagination.totalResult),
          appliedLimit: counted(pagination.appliedLimit),
        },
      };
    },
    ({ publicKeys }) => publicKeys,
  );
  return keys.map((key) => ({ ...key, publicKey: Buffer.from(key.publicKey, 'base64').toString() }));
}

async function switchTo(zitadel: Zitadel, { targetId, id }: KeyAt, active: boolean): Promise<void> {
  const path = pathOf(targetId, 'publickeys', id, active ? 'activate' : 'deactivate');
  await rest(zitadel, 'POST', path, { json: {} });
  await shows(async () =>
    (await keysOf(zitadel, { targetId })).some((key) => key.keyId === id && !!key.active === active),
  );
}

const publicKey = serve(TARGET_KEY, {
  async get(zitadel, at) {
    const key = (await keysOf(zitadel, at)).find(({ keyId }) => keyId === at.id);
    if (!key) return undefined;
    const expired = Date.parse(key.expirationDate ?? '') <= Date.now();
    return {
      values: { ...key, active: key.active ?? false, targetId: at.targetId },
      trouble: expired ? 'It has expired. Give the target a new key, and delete this one.' : undefined,
    };
  },
  similar: async (zitadel, wanted) =>
    (await keysOf(zitadel, wanted))
      .filter((key) => key.publicKey.trim() === wanted.publicKey?.trim())
      .map(({ keyId }) => keyId),
  async create(zitadel, { targetId, publicKey: pem = '', expirationDate, setActive }) {
    const json = { publicKey: Buffer.from(pem).toString('base64'), expirationDate };
    const { keyId: id } = await rest<PublicKey>(zitadel, 'POST', pathOf(targetId, 'publickeys'), { json });
    if (setActive) await switchTo(zitadel, { targetId, id }, true);
    return { id };
  },
  async update(zitadel, wanted) {
    if (wanted.setActive) await switchTo(zitadel, wanted, true);
  },
  unmet: unlessActive,
  async delete(zitadel, at) {
    await switchTo(zitadel, at, false);
    await rest(zitadel, 'DELETE', pathOf(at.targetId, 'publickeys', at.id));
  },
  list: {
    in: 'targetId',
    all: async (zitadel, { targetId }) =>
      (await keysOf(zitadel, { targetId })).map(({ keyId: id }) => ({ id, targetId })),
  },
});

export const calls: Served[] = [target, publicKey];
