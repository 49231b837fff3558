import { wait } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import { superseded } from '../../src/api/run.ts';
import type { Ids, Managed } from '../../src/api/zitadel/schema.ts';
import { untracked } from '../../src/clients/kube/tracking.ts';
import { servedAsItIs } from '../../src/plan/zitadel/binding.ts';
import { idsIn, rivalFor, within } from '../../src/plan/zitadel/ownership.ts';
import { requireOver } from './attempt.ts';
import type { Found, Origin, Owned } from './owned-rules.ts';
import type { Session } from './session.ts';
import { madeBy } from './tenancy.ts';

export interface Held<F> {
  found: F;
  origin: Origin;
  /** The status says so already. */
  settled?: boolean;
}

/** Whether the replaced operator has served this resource. For a member it left nothing but `ready`. */
export function isLeftOver({ idField }: Pick<Owned<Managed, Found>, 'idField'>, object: Managed): boolean {
  return Boolean(idField ? object.status?.[idField] || object.status?.clientId : servedAsItIs(object));
}

/** Which object in Zitadel a resource has, and which other resource has it too. */
export class Holding<O extends Managed, F extends Found> {
  constructor(
    protected readonly rules: Owned<O, F>,
    protected readonly session: Session,
    protected readonly object: O,
  ) {}

  /** The object that the status points to, if Zitadel still has it. */
  protected async held(parent: Ids): Promise<Held<F> | undefined> {
    const { rules, session, object } = this;
    const { origin } = object.status ?? {};
    const owned = origin && (await rules.get(session, idsIn(object.status), object));
    if (owned) return { found: owned, origin, settled: true };
    const created = await this.pending();
    if (created) return { found: created, origin: 'Created' };
    const inherited = origin ? undefined : await this.inherited(parent);
    return inherited && { found: inherited, origin: 'Inherited' };
  }

  protected async pending(): Promise<F | undefined> {
    const { rules, session, object } = this;
    const { pending } = object.status ?? {};
    if (!pending) return undefined;
    const found = await rules[rules.choosesId ? 'get' : 'search'](session, idsIn(pending), object);
    if (!found) requireOver(pending, `the ${rules.title(object)}`);
    return found;
  }

  protected async inherited(parent: Ids): Promise<F | undefined> {
    const { rules, session, object } = this;
    if (!isLeftOver(rules, object)) return undefined;
    if (rules.inherited) return rules.inherited(session, parent, object);
    return rules.get(session, { ...parent, ...idsIn(object.status) }, object);
  }

  protected async adoptable(parent: Ids): Promise<Held<F> | undefined> {
    const { rules, session, object } = this;
    const listed = await rules.search(session, parent, object);
    const found = listed && (await rules.get(session, listed.ids, object));
    const ours = rules.idField && madeBy(session, object, found?.ids[rules.idField]);
    return found && { found, origin: ours ? 'Created' : 'Adopted' };
  }

  protected async rival(ids: Ids, { leaving = false } = {}): Promise<Managed | undefined> {
    const { rules, session, object } = this;
    const fields = rules.identity ?? (rules.idField ? [rules.idField] : []);
    const identity = Object.fromEntries(fields.map((field) => [field, ids[field]]));
    const all = await untracked(() => session.kube.list<Managed>(rules.kind));
    // The replaced operator let several resources share an object. It goes with the last of them.
    const own = rules.idField ? { [rules.idField]: ids[rules.idField] } : identity;
    const shares = ({ metadata, status = {} }: Managed): boolean =>
      !metadata.deletionTimestamp &&
      pathOf(metadata) !== pathOf(object.metadata) &&
      (status.clientId ? status.clientId === object.status?.clientId : within(status, own));
    return rivalFor(object, all, identity) ?? (leaving ? all.find(shares) : undefined);
  }

  protected async requireNoRival(ids: Ids): Promise<void> {
    const { rules, session, object } = this;
    const rival = await this.rival(ids);
    if (!rival) return;
    // Read once more, so that its change or deletion wakes this one.
    const current = await session.kube.get(rules.kind, rival.metadata);
    if (current?.metadata.resourceVersion !== rival.metadata.resourceVersion) throw superseded();
    throw wait(
      'Conflict',
      `${describe(rules.kind, rival.metadata)} owns the ${rules.title(object)}. Change or delete one of the two.`,
    );
  }
}
