import { ExecutionFieldName } from '@zitadel/node/dist/api/generated/zitadel/action/v2/query.js';
import { Status } from 'nice-grpc';
import { stall } from '../../../api/problem.ts';
import { valuesIn, type Values } from '../../../api/provider/fields.ts';
import type { ManagedKind } from '../../../api/provider/managed-kind.ts';
import { EXECUTIONS } from '../../../api/provider/objects/actions.ts';
import { ZitadelError, hasCode } from '../errors.ts';
import { allPages } from '../paging.ts';
import type { Zitadel } from '../zitadel.ts';
import type { Calls, Served } from './calls.ts';
import { fromJson } from './messages.ts';
import { actionService } from './targets.ts';

const NO_SUCH_CONDITION = [
  'COMMAND-vysplsevt8',
  'COMMAND-qu6dfhiioq',
  'COMMAND-cdy39t0ksr',
  'COMMAND-74aaqj8fv9',
  'COMMAND-er5oneb5lz',
];

function execution({ type, kind }: { type: string; kind: ManagedKind }): Served {
  const { targetIds: _, ...choices } = kind.fields;
  const chosen = (values: Values): Values =>
    Object.fromEntries(Object.entries(valuesIn(values, choices)).filter(([, value]) => value));

  function conditionOf(values: Values): object {
    if (Object.keys(chosen(values)).length === 1) return { [type]: chosen(values) };
    throw stall('InvalidSpec', `Set exactly one of ${Object.keys(choices).join(', ')}.`);
  }

  /** Zitadel keeps an execution whose list was emptied. */
  async function withTargets(zitadel: Zitadel, conditions?: object[]): Promise<Values[]> {
    const filters = conditions ? [{ inConditionsFilter: { conditions } }] : [];
    const request = { filters, sortingColumn: ExecutionFieldName.EXECUTION_FIELD_NAME_ID };
    const all = await allPages(
      (pagination) => actionService(zitadel).listExecutions({ ...request, pagination }),
      ({ executions }) => executions,
    );
    return all.flatMap(({ condition, targets }) => {
      const own = (condition as Record<string, Values | undefined> | undefined)?.[type];
      return own && targets.length > 0 ? { ...chosen(own), targetIds: targets } : [];
    });
  }

  async function set(zitadel: Zitadel, values: Values): Promise<void> {
    const request = { condition: conditionOf(values), targets: values.targetIds as string[] | undefined };
    await actionService(zitadel)
      .setExecution(request)
      .catch((error: unknown) => {
        if (!NO_SUCH_CONDITION.some((id) => hasCode(error, Status.NOT_FOUND, id))) throw error;
        const [name, value] = Object.entries(chosen(values)).flat();
        throw new ZitadelError(
          Status.NOT_FOUND,
          undefined,
          stall('InvalidSpec', `Zitadel has no ${name === 'name' ? type : name} ${value}. Correct it.`).facts,
        );
      });
  }

  const calls: Calls = {
    async get(zitadel, at) {
      const [found] = await withTargets(zitadel, [conditionOf(at)]);
      return found && { values: { ...fromJson(choices, found), ...found } as Values };
    },
    async check(_, { targetIds = [] }) {
      if ([targetIds].flat().length === 0)
        throw stall(
          'InvalidSpec',
          'targetIds is empty. Name a target or, to call none, delete this resource.',
        );
    },
    create: set,
    update: set,
    delete: (zitadel, at) => set(zitadel, { ...at, targetIds: [] }),
    list: { all: (zitadel) => withTargets(zitadel) },
  };
  return [kind.key, calls];
}

export const calls: Served[] = EXECUTIONS.map(execution);
