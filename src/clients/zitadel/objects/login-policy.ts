// A login policy's three sets, which Zitadel changes one item at a time.
import { Status } from 'nice-grpc';
import type { Values } from '../../../api/provider/fields.ts';
import { unlessCode, unlessGone } from '../errors.ts';
import type { Zitadel } from '../zitadel.ts';
import { inEither } from './by-name.ts';
import type { Calls } from './calls.ts';
import { addPolicy, getPolicy } from './policy.ts';
import { management } from './services.ts';
import type { Setting } from './setting.ts';

const SETS = { idps: 'IDP', secondFactors: 'SecondFactor', multiFactors: 'MultiFactor' } as const;

type SetName = keyof typeof SETS;

interface Item {
  set: SetName;
  /** A provider's ID, or a factor's type. */
  item: string | number;
  orgId?: string;
}

/** An organization must say whether a provider is its own or the instance's. */
async function linkTo(zitadel: Zitadel, idpId: string, orgId?: string): Promise<Values> {
  const own = orgId && (await unlessGone(management(zitadel).getProviderByID({ id: idpId }, { orgId })));
  return { idpId, ownerType: own ? 'IDP_OWNER_TYPE_ORG' : 'IDP_OWNER_TYPE_SYSTEM' };
}

export async function addToLogin(zitadel: Zitadel, { set, item, orgId }: Item): Promise<void> {
  const json = set === 'idps' ? await linkTo(zitadel, String(item), orgId) : { type: item };
  await unlessCode(Status.ALREADY_EXISTS, inEither(zitadel, `add${SETS[set]}ToLoginPolicy`, json, orgId));
}

export async function removeFromLogin(zitadel: Zitadel, { set, item, orgId }: Item): Promise<void> {
  const json = set === 'idps' ? { idpId: item } : { type: item };
  await unlessGone(inEither(zitadel, `remove${SETS[set]}FromLoginPolicy`, json, orgId));
}

const idsOf = (links: unknown = []): string[] => (links as { idpId: string }[]).map(({ idpId }) => idpId);

/** The items that `values` has and `other` lacks. */
const beyond = (values: Values, other: Values, sets: SetName[]): Omit<Item, 'orgId'>[] =>
  sets.flatMap((set) =>
    ((values[set] ?? []) as string[])
      .filter((item) => !((other[set] ?? []) as string[]).includes(item))
      .map((item) => ({ set, item })),
  );

/** `plain` are the calls that every policy has. */
export const loginCalls = (plain: Calls<Setting>, jsonOf: (values: Values) => Values): Calls<Setting> => ({
  ...plain,

  async get(zitadel, at) {
    const found = await plain.get(zitadel, at);
    return found && { values: { ...found.values, idps: idsOf(found.values.idps) } };
  },

  // In one write, so that the organization is never without the factors and providers that it is to keep.
  async create(zitadel, wanted) {
    const { orgId } = wanted;
    if (!orgId) return plain.create(zitadel, wanted);
    const inForce = await getPolicy(zitadel, 'LoginPolicy', orgId);
    const idps: Values[] = [];
    for (const id of (wanted.idps ?? idsOf(inForce.idps)) as string[])
      idps.push(await linkTo(zitadel, id, orgId));
    await addPolicy(zitadel, 'LoginPolicy', { ...inForce, ...jsonOf(wanted), idps }, orgId);
  },

  // Ways in are opened before others are closed.
  async update(zitadel, wanted, change) {
    const { orgId } = wanted;
    const sets = change.changed.filter((name): name is SetName => name in SETS);
    for (const item of beyond(wanted, change.found.values, sets))
      await addToLogin(zitadel, { ...item, orgId });
    if (change.changed.length > sets.length) await plain.update?.(zitadel, wanted, change);
    for (const item of beyond(change.found.values, wanted, sets))
      await removeFromLogin(zitadel, { ...item, orgId });
  },
});
