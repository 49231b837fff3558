// What keeps an object from working although Zitadel has it as the spec asks.
import type { Plan } from '../../api/plan.ts';
import { wait } from '../../api/problem.ts';
import { conditionOf } from '../../api/resource.ts';
import type { Managed } from '../../api/zitadel/schema.ts';
import { ZITADEL_POLL_MS } from '../../api/zitadel/waits.ts';
import { blockedBy } from '../plan.ts';

const NOT_WORKING = [
  'Deactivated',
  'RedirectUriRefused',
  'CredentialExpired',
  'CredentialRefused',
  'AppNotServed',
];

/** Whether Zitadel is as the spec asks once the steps have run. */
export const isApplied = ({ problems = [] }: Plan): boolean =>
  problems.every(({ reason }) => NOT_WORKING.includes(reason));

// Zitadel's numbers. Every kind has the first, and only a user the second.
const [INACTIVE, LOCKED] = [2, 4];
// A thousand resources may wait for one project.
const PARENT_POLL_MS = 60_000;

export const isOff = (state?: number): boolean => state === INACTIVE || state === LOCKED;

/** Someone has turned it off on purpose, so it is never turned on again. */
function planOff(what: string, state: number | undefined, pollMs: number): Plan {
  if (!isOff(state)) return {};
  const [is, remedy] = state === LOCKED ? ['locked', 'Unlock'] : ['deactivated', 'Reactivate'];
  const message = `${what} is ${is} in Zitadel. ${remedy} it there, or delete this resource.`;
  return blockedBy(wait('Deactivated', message, pollMs));
}

export const planState = (title: string, state?: number): Plan =>
  planOff(`The ${title}`, state, ZITADEL_POLL_MS);

export const planParentState = (title: string, state?: number): Plan =>
  planOff(`This resource needs the ${title}, which`, state, PARENT_POLL_MS);

/** A Project that is Ready has found its project and its organization active, and wakes its readers when that ends. */
export const vouchesFor = (project: Managed | undefined, projectId?: string): boolean =>
  !!project && project.status?.projectId === projectId && conditionOf(project, 'Ready')?.status === 'True';
