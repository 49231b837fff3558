import { Action, ActionFieldName, ActionState } from '@zitadel/node/dist/api/generated/zitadel/action.js';
import {
  CreateActionRequest,
  UpdateActionRequest,
} from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { stall } from '../../../api/problem.ts';
import type { ValuesOf } from '../../../api/provider/fields.ts';
import { ACTION, FLOWS, TRIGGER, TRIGGERS } from '../../../api/provider/objects/actions.ts';
import { unlessUnchanged } from '../errors.ts';
import { listed } from '../paging.ts';
import type { Zitadel } from '../zitadel.ts';
import { serve, type Served } from './calls.ts';
import { fromMessage, toMessage } from './messages.ts';
import { IGNORE_CASE, management, unlessGoneFrom } from './services.ts';
import { calls as executions } from './executions.ts';
import { calls as targets } from './targets.ts';
import { calls as webKeys } from './web-keys.ts';

const action = serve(ACTION, {
  unique: true,
  async get(zitadel, at) {
    const found = (await unlessGoneFrom(zitadel, at, management(zitadel).getAction(at, at)))?.action;
    if (!found) return undefined;
    const inactive = found.state === ActionState.ACTION_STATE_INACTIVE;
    return {
      values: { ...fromMessage(Action, ACTION.fields, found), orgId: at.orgId, state: found.state },
      trouble: inactive ? 'It was deactivated. Reactivate it in Zitadel.' : undefined,
    };
  },
  async similar(zitadel, { orgId, name }) {
    const queries = [{ actionNameQuery: { name, method: IGNORE_CASE } }];
    return (await management(zitadel).listActions({ queries }, { orgId })).result.map(({ id }) => id);
  },
  async create(zitadel, wanted) {
    const request = toMessage(CreateActionRequest, ACTION.fields, wanted);
    return { id: (await management(zitadel).createAction(request, wanted)).id };
  },
  async update(zitadel, wanted) {
    const request = toMessage(UpdateActionRequest, ACTION.fields, wanted, { id: wanted.id });
    await management(zitadel).updateAction(request, wanted);
  },
  delete: (zitadel, at) => management(zitadel).deleteAction(at, at),
  list: {
    in: 'orgId',
    async all(zitadel, { orgId }) {
      const sortingColumn = ActionFieldName.ACTION_FIELD_NAME_ID;
      const all = await listed((query) =>
        management(zitadel).listActions({ query, sortingColumn }, { orgId }),
      );
      return all.map(({ id }) => ({ id, orgId }));
    },
  },
});

type Trigger = ValuesOf<typeof TRIGGER.fields>;

const numberOf = (names: string[], name = ''): string => String(names.indexOf(name) + 1);

/** The triggers of a flow that have any action. */
async function triggersOf(zitadel: Zitadel, { orgId, flowType }: Trigger): Promise<Trigger[]> {
  const read = management(zitadel).getFlow({ type: numberOf(FLOWS, flowType) }, { orgId });
  const triggers = (await unlessGoneFrom(zitadel, { orgId }, read))?.flow?.triggerActions ?? [];
  return triggers
    .map(({ triggerType, actions }) => ({
      orgId,
      flowType,
      triggerType: TRIGGERS[Number(triggerType?.id) - 1],
      actionIds: actions.map(({ id }) => id),
    }))
    .filter(({ triggerType, actionIds }) => triggerType && actionIds.length > 0);
}

async function setActions(
  zitadel: Zitadel,
  { orgId, flowType, triggerType, actionIds }: Trigger,
): Promise<void> {
  const request = {
    flowType: numberOf(FLOWS, flowType),
    triggerType: numberOf(TRIGGERS, triggerType),
    actionIds,
  };
  await unlessUnchanged(management(zitadel).setTriggerActions(request, { orgId }), ['COMMAND-Nfh52']);
}

const trigger = serve(TRIGGER, {
  async get(zitadel, at) {
    const values = (await triggersOf(zitadel, at)).find(({ triggerType }) => triggerType === at.triggerType);
    return values && { values };
  },
  async check(_, { actionIds }) {
    if (!actionIds?.length)
      throw stall('InvalidSpec', 'actionIds is empty. Name an action or, to run none, delete this resource.');
  },
  create: setActions,
  update: setActions,
  delete: (zitadel, at) => setActions(zitadel, { ...at, actionIds: [] }),
  list: {
    in: 'orgId',
    all: async (zitadel, { orgId }) =>
      (await Promise.all(FLOWS.map((flowType) => triggersOf(zitadel, { orgId, flowType })))).flat(),
  },
});

export const calls: Served[] = [action, trigger, ...targets, ...executions, ...webKeys];
