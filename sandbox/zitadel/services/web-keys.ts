// Only the record of a key: nothing here is signed with one.
import { State } from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/key.js';
import {
  WebKeyServiceDefinition,
  type CreateWebKeyRequest,
} from '@zitadel/node/dist/api/generated/zitadel/webkey/v2/webkey_service.js';
import { failedPrecondition, found, invalidArgument, notFound } from '../errors.ts';
import { newRow, type Row } from '../model.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';

type WebKey = Row & CreateWebKeyRequest & { changedAt?: string };

const WEB_KEYS = table<WebKey>('webKeys');

/** An instance starts with an active key and a spare one. */
const firstKeys = ({ instance: { id, createdAt } }: Pick<Call, 'instance'>): WebKey[] =>
  [State.STATE_ACTIVE, State.STATE_INITIAL].map((state) => ({
    id: String(BigInt(id) + BigInt(state)),
    createdAt,
    state,
    rsa: { bits: 1, hasher: 1 },
  }));

function writable(call: Call, permission: string): WebKey[] {
  permit(call, `iam.web_key.${permission}`);
  const keys = call.store.rows(WEB_KEYS);
  if (keys.length === 0) keys.push(...firstKeys(call));
  return keys;
}

export function shownKeys(call: Pick<Call, 'instance' | 'store'>): readonly WebKey[] {
  const keys = call.store.lagging(WEB_KEYS);
  return keys.length > 0 ? keys : firstKeys(call);
}

export const webKeyMethods: Method[] = implement(WebKeyServiceDefinition, {
  listWebKeys(_, call) {
    permit(call, 'iam.web_key.read');
    return {
      webKeys: shownKeys(call).map((key) => ({
        ...key,
        creationDate: new Date(key.createdAt),
        changeDate: new Date(key.changedAt ?? key.createdAt),
      })),
    };
  },
  createWebKey(request, call) {
    if (Object.values({ ...request.rsa, ...request.ecdsa }).includes(0))
      throw invalidArgument('', 'invalid CreateWebKeyRequest: value must not be UNSPECIFIED');
    const key = { ...newRow(), state: State.STATE_INITIAL, ...request };
    writable(call, 'write').push(key);
    return { id: key.id };
  },
  activateWebKey({ id }, call) {
    const keys = writable(call, 'write');
    const next = found(
      keys.find((key) => key.id === id),
      notFound('COMMAND-teiG3', 'Web key not found'),
    );
    const changedAt = new Date().toISOString();
    for (const key of keys.filter(({ state }) => state === State.STATE_ACTIVE))
      Object.assign(key, { state: State.STATE_INACTIVE, changedAt });
    Object.assign(next, { state: State.STATE_ACTIVE, changedAt });
    return {};
  },
  deleteWebKey({ id }, call) {
    if (writable(call, 'delete').some((key) => key.id === id && key.state === State.STATE_ACTIVE))
      throw failedPrecondition('COMMAND-Chai1', 'Cannot delete active web key');
    call.store.remove(WEB_KEYS, (key) => key.id === id);
    return {};
  },
});
