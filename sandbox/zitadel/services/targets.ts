// Targets are stored, and never called.
import { createHash, createPublicKey } from 'node:crypto';
import { ActionServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/action/v2/action_service.js';
import type { Condition } from '@zitadel/node/dist/api/generated/zitadel/action/v2/execution.js';
import {
  alreadyExists,
  failedPrecondition,
  found,
  invalidArgument,
  notFound,
  requireLengths,
} from '../errors.ts';
import { matchesText, newRow, sameText, type Row } from '../model.ts';
import { paginate } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';
import { newSigningKey } from './relays.ts';

type Json = Record<string, string | undefined>;
type Target = Row & { name: string; signingKey: string; type: object };
type PublicKey = { targetId: string; keyId: string; active: boolean };

const TARGETS = table<Target>('targets');
const KEYS = table<PublicKey>('targetKeys');
const EXECUTIONS = table<{ condition: Condition; targets: string[] }>('executions');

const FUNCTIONS = ['preuserinfo', 'preaccesstoken', 'presamlresponse'];

const targetIn = (rows: readonly Target[], id: string | undefined, errorId: string): Target =>
  found(
    rows.find((row) => row.id === id),
    notFound(errorId, 'Target not found'),
  );

function written(call: Call, target: Target, request: Json): Target {
  permit(call, 'action.target.write');
  const { name = target.name, restWebhook, restCall, restAsync, expirationSigningKey, ...rest } = request;
  requireLengths({ Name: name }, { max: 1000 });
  if (call.store.rows(TARGETS).some((row) => row !== target && sameText(row.name, name)))
    throw alreadyExists('V3-DKcYh', 'Errors.Target.AlreadyExists');
  if (rest.timeout) rest.timeout = `${parseFloat(rest.timeout)}s`;
  if (rest.payloadType === 'PAYLOAD_TYPE_UNSPECIFIED') delete rest.payloadType;
  if (restWebhook ?? restCall ?? restAsync) target.type = { restWebhook, restCall, restAsync };
  if (expirationSigningKey) target.signingKey = newSigningKey();
  return Object.assign(target, rest, { name });
}

function fingerprintOf(publicKey = ''): string {
  try {
    const der = createPublicKey(Buffer.from(publicKey, 'base64')).export({ type: 'spki', format: 'der' });
    return `SHA256:${createHash('sha256').update(der).digest('base64').replace(/=+$/, '')}`;
  } catch {
    throw invalidArgument('ErrPublicKeyFormat', 'Errors.Target.InvalidPublicKey');
  }
}

function setActive({ targetId, keyId }: Json, call: Call, active: boolean): object {
  permit(call, 'action.target.write');
  const keys = call.store.rows(KEYS).filter((row) => row.targetId === targetId);
  const key = found(
    keys.find((row) => row.keyId === keyId),
    failedPrecondition('ErrKeyNotFound', 'Target not found'),
  );
  if (active) for (const other of keys) other.active = false;
  key.active = active;
  return {};
}

/** In JSON and over REST only: @zitadel/node's messages lack the payload type and the keys. */
const OVER_REST: Record<string, [route: string, handle: (request: Json, call: Call) => object]> = {
  CreateTarget: [
    'POST ',
    (request, call) => {
      const target = written(call, { ...newRow(), name: '', type: {}, signingKey: newSigningKey() }, request);
      call.store.rows(TARGETS).push(target);
      return { id: target.id, signingKey: target.signingKey };
    },
  ],
  GetTarget: [
    'GET /:id',
    ({ id }, call) => {
      permit(call, 'action.target.read');
      const { type, createdAt, ...target } = targetIn(call.store.lagging(TARGETS), id, 'QUERY-hj5oaniyrz');
      return { target: { ...target, ...type } };
    },
  ],
  UpdateTarget: [
    'POST /:id',
    (request, call) => {
      const target = written(
        call,
        targetIn(call.store.rows(TARGETS), request.id, 'COMMAND-xj14f2cccn'),
        request,
      );
      return { signingKey: request.expirationSigningKey && target.signingKey };
    },
  ],
  AddPublicKey: [
    'POST /:targetId/publickeys',
    ({ targetId = '', ...key }, call) => {
      permit(call, 'action.target.write');
      const { id: keyId, createdAt: creationDate } = newRow();
      const row = {
        ...key,
        targetId,
        keyId,
        creationDate,
        active: false,
        fingerprint: fingerprintOf(key.publicKey),
      };
      if (!call.store.rows(TARGETS).some(({ id }) => id === targetId))
        throw failedPrecondition('ErrTargetNotFound', 'Target not found');
      call.store.rows(KEYS).push(row);
      return { keyId };
    },
  ],
  ListPublicKeys: [
    'POST /:targetId/publickeys/search',
    (request, call) => {
      permit(call, 'action.target.read');
      const keys = call.store.lagging(KEYS).filter(({ targetId }) => targetId === request.targetId);
      return { publicKeys: keys.map(({ targetId, ...key }) => key) };
    },
  ],
  ActivatePublicKey: [
    'POST /:targetId/publickeys/:keyId/activate',
    (key, call) => setActive(key, call, true),
  ],
  DeactivatePublicKey: [
    'POST /:targetId/publickeys/:keyId/deactivate',
    (key, call) => setActive(key, call, false),
  ],
  RemovePublicKey: [
    'DELETE /:targetId/publickeys/:keyId',
    ({ keyId }, call) => {
      permit(call, 'action.target.write');
      if (call.store.rows(KEYS).some((row) => row.keyId === keyId && row.active))
        throw failedPrecondition('ErrPublicKeyDeleteActiveKey', 'Errors.Target.PublicKeyActive');
      call.store.remove(KEYS, (row) => row.keyId === keyId);
      return {};
    },
  ],
};

const asItIs = (json: unknown): never => json as never;
const PLAIN = { decode: asItIs, encode: asItIs, fromPartial: asItIs, fromJSON: asItIs, toJSON: asItIs };

export const TARGET_ROUTES = Object.entries(OVER_REST).map(([name, [route]]): [RegExp, string] => [
  new RegExp(`^${route.replace(' ', ' /v2/actions/targets').replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`),
  name,
]);

const nameOf = (condition?: Condition): string => JSON.stringify(condition);

export const targetMethods: Method[] = [
  ...Object.entries(OVER_REST).map(([name, [, handle]]) => ({
    name,
    path: name,
    requestType: PLAIN,
    responseType: PLAIN,
    handle: handle as Method['handle'],
  })),
  ...implement(ActionServiceDefinition, {
    listTargets({ filters, pagination: page }, call) {
      permit(call, 'action.target.read');
      const targets = call.store
        .lagging(TARGETS)
        .filter(({ name }) =>
          filters.every(({ targetNameFilter: by }) => !by || matchesText(name, by.targetName, by.method)),
        );
      const { result, pagination } = paginate(targets, page);
      return { targets: result.map(({ id, name }) => ({ id, name })), pagination };
    },
    deleteTarget({ id }, call) {
      permit(call, 'action.target.delete');
      call.store.remove(TARGETS, (row) => row.id === id);
      call.store.remove(KEYS, ({ targetId }) => targetId === id);
      for (const row of call.store.rows(EXECUTIONS)) row.targets = row.targets.filter((one) => one !== id);
      return {};
    },
    setExecution({ condition = {}, targets }, call) {
      permit(call, 'action.execution.write');
      if (condition.function && !FUNCTIONS.includes(condition.function.name))
        throw notFound('COMMAND-cdy39t0ksr', 'Execution condition is invalid');
      for (const id of targets) targetIn(call.store.rows(TARGETS), id, 'COMMAND-17e8fq1ggk');
      if (condition.event?.group) condition.event.group = condition.event.group.replace(/\.\*$/, '');
      call.store.remove(EXECUTIONS, (row) => nameOf(row.condition) === nameOf(condition));
      call.store.rows(EXECUTIONS).push({ condition, targets });
      return {};
    },
    listExecutions({ filters, pagination: page }, call) {
      permit(call, 'action.execution.read');
      const executions = call.store
        .lagging(EXECUTIONS)
        .filter(({ condition }) =>
          filters.every(
            ({ inConditionsFilter: by }) => !by || by.conditions.map(nameOf).includes(nameOf(condition)),
          ),
        );
      const { result, pagination } = paginate(executions, page);
      return { executions: result, pagination };
    },
  }),
];
