// What a resource's status says of the thing that it stands for.
import { ADOPT, adopts } from '../../../api/kind.ts';
import type { Findings, Step, Verb } from '../../../api/plan.ts';
import { wait } from '../../../api/problem.ts';
import { fieldsWhere, valuesIn, type Values } from '../../../api/provider/fields.ts';
import { EXTERNAL_NAME, OWNED, allows, configPathOf, configRefTo } from '../../../api/provider/kinds.ts';
import type { ManagedKind, ManagedObject, ManagedStatus } from '../../../api/provider/managed-kind.ts';
import { WAITS_FOR, type Address, type ManagedSteps } from '../../../api/provider/managed-steps.ts';
import type { ConfigRef } from '../../../api/provider/schema.ts';
import { asWritten, normal } from '../../../api/provider/values.ts';
import { conditionOf } from '../../../api/resource.ts';
import { rotationsOf } from '../../../api/rotation.ts';
import { condition } from '../../conditions.ts';
import { addressOf, titleOf } from './address.ts';

export type Server = NonNullable<ManagedStatus['zitadel']>;

/** A thing that Zitadel has. */
export interface Thing {
  at: Address;
  values: Values;
  trouble?: string;
}

/** What Crossplane's provider left in status counts as made, unless it only observed. So does all that has no `Owned` of False. */
export const isFound = (object: ManagedObject): boolean =>
  conditionOf(object, OWNED)?.status === 'False' || (isInherited(object) && onlyObserves(object));

export const ownsHeld = (object: ManagedObject): boolean => !isFound(object) || adopts(object);

export const onlyObserves = ({ spec: { managementPolicies: policies } }: ManagedObject): boolean =>
  !allows(policies, 'Create') && !allows(policies, 'Update') && !allows(policies, 'Delete');

/** Its record keeps no other resource from the thing. */
export const yields = (object: ManagedObject): boolean => onlyObserves(object) || !!object.status?.yields;

/** Crossplane's provider made it, and Authloom has not written its record yet. */
export const isInherited = ({ status }: ManagedObject): boolean =>
  !!status?.atProvider?.id && !status.zitadel;

/** The ProviderConfig through which its thing was last served. */
export function recordedConfigOf({ status }: ManagedObject): ConfigRef | undefined {
  const [name, namespace] = status?.zitadel?.providerConfig.split('/').reverse() ?? [];
  return name ? configRefTo({ name, namespace }) : undefined;
}

/** A rotation has replaced it, and is yet to revoke it. */
export const isRetiring = (object: ManagedObject, id: string): boolean =>
  Object.values(rotationsOf(object)).some(({ retiring }) => retiring?.some((old) => old.id === id));

/** `fallback` has what an inherited status may lack. */
export function recordedAddress(
  kind: ManagedKind,
  object: ManagedObject,
  fallback: Values,
): Address | undefined {
  const { atProvider } = object.status ?? {};
  if (!atProvider?.id) return undefined;
  // A run whose job was terminated after its store writes what it saw before the job.
  const rotated = isRetiring(object, atProvider.id) ? Object.values(rotationsOf(object))[0]?.id : undefined;
  return addressOf(kind, fallback, normal(kind.fields, atProvider), { id: rotated ?? atProvider.id });
}

/** The values that may enter status and history. */
export function shownValues({ fields, reports }: ManagedKind, values: Values): Values {
  const shown = fieldsWhere(
    { ...fields, ...reports },
    ({ personal, unread, atCreation }) => !personal && !unread && !atCreation,
  );
  return valuesIn(values, shown);
}

const withoutEmpty = (values: Values): Values =>
  JSON.parse(JSON.stringify(values, (_name, value: unknown) => (value === '' ? undefined : value))) as Values;

export function holding(
  kind: ManagedKind,
  { at, values }: Thing,
  server: Server,
  { owned }: { owned: boolean },
): Findings {
  const all = { ...kind.fields, ...kind.reports };
  const atProvider = { ...withoutEmpty(asWritten(all, shownValues(kind, { ...at, ...values }))), id: at.id };
  const message = `This resource did not make ${titleOf(kind, { ...values, ...at })}, and leaves it. To own it, set ${ADOPT}=true.`;
  return {
    status: { atProvider, zitadel: server, pending: null, waitsFor: null, ...(owned && { changed: null }) },
    labels: { [WAITS_FOR]: null },
    conditions: { [OWNED]: owned ? null : condition(false, 'Found', message) },
  };
}

export const yielding = (object: ManagedObject): Findings => ({
  status: { yields: onlyObserves(object) || null },
});

export const namedAs = ({ id }: Address): Findings => ({ annotations: { [EXTERNAL_NAME]: id } });

export function requireSameInstance({ status }: ManagedObject, { instanceId, url }: Server): void {
  const bound = status?.zitadel;
  if (!bound || bound.instanceId === instanceId) return;
  const message = `This resource is bound to instance ${bound.instanceId} at ${bound.url}, but its ProviderConfig reaches instance ${instanceId} at ${url}. Correct providerConfigRef, or orphan the resource and apply it again.`;
  throw wait('InstanceIdMismatch', message, 60_000);
}

/** A tenant's own server can claim any instance ID, so another's record counts only if it cannot have come from one. */
export function isIn(other: ManagedObject, server: Server): boolean {
  const { instanceId, url, providerConfig = configPathOf(other) } = other.status?.zitadel ?? {};
  if (providerConfig === server.providerConfig) return true;
  const [home, ours] = [providerConfig, server.providerConfig].map((path) => /^[^/]*(?=\/)/.exec(path)?.[0]);
  return instanceId === server.instanceId && (url === server.url || home === undefined || home === ours);
}

export function step<Name extends keyof ManagedSteps>(
  { key }: ManagedKind,
  name: Name,
  args: ManagedSteps[Name],
  rest: { verb: Verb; target: string } & Partial<Step>,
): Step {
  return { activity: name + key, args, system: 'Zitadel', ...rest };
}
