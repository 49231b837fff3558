// Actions are stored, and never run.
import { ActionState } from '@zitadel/node/dist/api/generated/zitadel/action.js';
import {
  ManagementServiceDefinition,
  type CreateActionRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import {
  alreadyExists,
  change,
  failedPrecondition,
  found,
  invalidArgument,
  notFound,
  requireLengths,
} from '../errors.ts';
import { matchesText, newRow, sameText, type Row } from '../model.ts';
import { search } from '../paging.ts';
import { permit } from '../permissions.ts';
import { implement, type Call, type Method } from '../rpc.ts';
import { table } from '../store.ts';

interface Settings {
  name: string;
  script: string;
  timeout: { seconds: number; nanos: number };
  allowedToFail: boolean;
}
type Action = Row & Settings & { orgId: string };

const ACTIONS = table<Action>('actions');
const TRIGGERS = table<{ orgId: string; flowType: string; triggerType: string; actionIds: string[] }>(
  'triggers',
);

const LONGEST_S = 20;
const TRIGGERS_OF_FLOW: Record<string, string[]> = {
  1: ['1', '2', '3'],
  2: ['4', '5'],
  3: ['1', '2', '3'],
  4: ['6'],
};

const inOrg = <T extends { orgId: string }>(call: Call, rows: readonly T[]): T[] =>
  rows.filter(({ orgId }) => orgId === call.orgId);

const among = (call: Call, rows: readonly Action[], id: string, errorId: string): Action =>
  found(
    inOrg(call, rows).find((row) => row.id === id),
    notFound(errorId, 'Action not found'),
  );

function validated(
  call: Call,
  { name, script, timeout, allowedToFail }: CreateActionRequest,
  self?: Action,
): Settings {
  requireLengths({ Name: name });
  requireLengths({ Script: script }, { max: 40_000 });
  const [seconds, nanos] = [timeout?.seconds.toNumber() ?? 0, timeout?.nanos ?? 0];
  if (seconds + nanos / 1e9 > LONGEST_S)
    throw invalidArgument('', 'invalid Timeout: value must be inside range [0s, 20s]');
  if (inOrg(call, call.store.rows(ACTIONS)).some((row) => row !== self && sameText(row.name, name)))
    throw alreadyExists('V3-DKcYh', 'Errors.Action.AlreadyExists');
  return { name, script, timeout: { seconds, nanos }, allowedToFail };
}

const shown = ({ timeout, state = ActionState.ACTION_STATE_ACTIVE, ...action }: Action): object => ({
  ...action,
  state,
  details: { resourceOwner: action.orgId },
  timeout: timeout.seconds || timeout.nanos ? timeout : { seconds: LONGEST_S },
});

export const actionMethods: Method[] = implement(ManagementServiceDefinition, {
  createAction(request, call) {
    permit(call, 'org.action.write');
    const action = { ...newRow(), orgId: call.orgId, ...validated(call, request) };
    call.store.rows(ACTIONS).push(action);
    return { id: action.id };
  },
  getAction({ id }, call) {
    permit(call, 'org.action.read');
    return { action: shown(among(call, call.store.lagging(ACTIONS), id, 'QUERY-GEfnb')) };
  },
  listActions({ query, queries }, call) {
    permit(call, 'org.action.read');
    const actions = inOrg(call, call.store.lagging(ACTIONS)).filter(({ name }) =>
      queries.every(({ actionNameQuery: by }) => !by || matchesText(name, by.name, by.method)),
    );
    return search(actions.map(shown), query);
  },
  updateAction(request, call) {
    permit(call, 'org.action.write');
    const action = among(call, call.store.rows(ACTIONS), request.id, 'COMMAND-Sfg2t');
    change<Settings>(action, validated(call, request, action), 'ACTION-dg4t2');
    return {};
  },
  deactivateAction({ id }, call) {
    permit(call, 'org.action.write');
    const action = among(call, call.store.rows(ACTIONS), id, 'COMMAND-NRmhu');
    change(action, { state: ActionState.ACTION_STATE_INACTIVE }, 'COMMAND-Dgj92');
    return {};
  },
  deleteAction({ id }, call) {
    permit(call, 'org.action.delete');
    const action = among(call, call.store.rows(ACTIONS), id, 'COMMAND-Dgh4h');
    call.store.remove(ACTIONS, (row) => row === action);
    for (const trigger of call.store.rows(TRIGGERS))
      trigger.actionIds = trigger.actionIds.filter((one) => one !== id);
    return {};
  },

  getFlow({ type }, call) {
    permit(call, 'org.flow.read');
    const actions = call.store.lagging(ACTIONS);
    const triggerActions = inOrg(call, call.store.lagging(TRIGGERS))
      .filter(({ flowType, actionIds }) => flowType === type && actionIds.length > 0)
      .map(({ triggerType, actionIds }) => ({
        triggerType: { id: triggerType },
        actions: actionIds.flatMap((id) => actions.filter((row) => row.id === id)).map(shown),
      }));
    return { flow: { type: { id: type }, triggerActions } };
  },
  setTriggerActions({ flowType, triggerType, actionIds }, call) {
    permit(call, 'org.flow.write');
    if (!TRIGGERS_OF_FLOW[flowType]?.includes(triggerType))
      throw invalidArgument('COMMAND-Dfgh6', 'TriggerType is invalid');
    const before = inOrg(call, call.store.rows(TRIGGERS)).find(
      (row) => row.flowType === flowType && row.triggerType === triggerType,
    );
    if (String(before?.actionIds ?? []) === String(actionIds))
      throw failedPrecondition('COMMAND-Nfh52', 'No changes');
    if (!actionIds.every((id) => inOrg(call, call.store.rows(ACTIONS)).some((row) => row.id === id)))
      throw failedPrecondition('COMMAND-dg422', 'ActionIDs do not exist');
    call.store.remove(TRIGGERS, (row) => row === before);
    call.store.rows(TRIGGERS).push({ orgId: call.orgId, flowType, triggerType, actionIds });
    return {};
  },
});
