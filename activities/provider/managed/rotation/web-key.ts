// A web key is replaced like any key, but its readers are the clients that cache the instance's keys and hold its tokens.
import { tried } from '../../../../src/api/problem.ts';
import type { ManagedObject } from '../../../../src/api/provider/managed-kind.ts';
import { ACTIVE_WEB_KEY } from '../../../../src/api/provider/objects/actions.ts';
import { rotationsOf, type Next, type RotationRecord } from '../../../../src/api/rotation.ts';
import type * as WebKeys from '../../../../src/clients/zitadel/objects/web-keys.ts';
import { shows } from '../../../../src/clients/zitadel/trailing.ts';
import { isIn, onlyObserves } from '../../../../src/plan/provider/managed/record.ts';
import { pinnedBy, stillVerifying } from '../../../../src/plan/provider/managed/rotation.ts';
import type { Credential } from '../../../core/rotation/credential.ts';
import { follow, look, resourcesOf, type Seen, type Session } from '../session.ts';
import { openFor, openToEnd, type Rotating } from './common.ts';
import { replacedCredential } from './replaced.ts';

const webKeys = (): Promise<typeof WebKeys> => import('../../../../src/clients/zitadel/objects/web-keys.ts');

const signs = (key?: Seen): boolean => key?.values.state === 'STATE_ACTIVE';

/** The resources that keep this key active. A change of one wakes the reader. */
async function signersOf(session: Session, id?: string): Promise<ManagedObject[]> {
  const all = await resourcesOf(session, [ACTIVE_WEB_KEY]);
  const signers = all.filter(
    (one) => one.status?.atProvider?.keyId === id && isIn(one, session.server) && !onlyObserves(one),
  );
  await Promise.all(signers.map((one) => follow(session, one)));
  return signers;
}

export function webKeyCredential(rotating: Rotating): Credential<ManagedObject> {
  const key = replacedCredential(rotating);
  const recordOf = (object: ManagedObject): RotationRecord => rotationsOf(object)[key.name] ?? {};
  const nextOf = (object: ManagedObject): Partial<Next> => recordOf(object).next ?? {};

  async function retiringKey(object: ManagedObject): Promise<Seen | undefined> {
    const [old] = recordOf(object).retiring ?? [];
    return old && look(await openFor(rotating, object), { id: old.id });
  }

  /** Zitadel cannot delete the key that signs, and a deleted resource leaves that one. */
  async function stays(object: ManagedObject, id: string): Promise<boolean> {
    const session = object.metadata.deletionTimestamp && (await openToEnd(rotating, object));
    return !!session && signs(await look(session, { id }));
  }

  return {
    ...key,
    // It gives nobody access, and its early end would refuse good tokens.
    needsNoConsent: true,

    async inUse(object) {
      const inUse = await key.inUse(object);
      if (!inUse) return undefined;
      const session = await openFor(rotating, object);
      const hasSigned = (await look(session, { id: inUse.id }))?.values.state !== 'STATE_INITIAL';
      const [old] = recordOf(object).retiring ?? [];
      return {
        ...inUse,
        leastOverlapMs: hasSigned ? await (await webKeys()).longestTokenLifeMs(session.zitadel) : undefined,
        obstacle:
          inUse.obstacle ??
          pinnedBy(object, await signersOf(session, inUse.id)) ??
          (old && stillVerifying(old.id)),
      };
    },

    async issue(object, holder, note) {
      const { zitadel } = await openFor(rotating, object);
      const { publishedKeys } = await webKeys();
      const { cachedMs } = await publishedKeys(zitadel);
      const issued = await key.issue(object, holder, note);
      // After a leak, a client that lags is the lesser harm.
      if (cachedMs === 0 || nextOf(object).overlapMs === 0) return issued;
      await tried(() => shows(async () => (await publishedKeys(zitadel)).ids.includes(issued.id)));
      return { ...issued, notBefore: new Date(Date.now() + cachedMs).toISOString() };
    },

    // Where a resource says which key signs, it follows its reference, and is the only one to activate any.
    async store(object, issued) {
      const session = await openFor(rotating, object);
      const { replaces = '' } = nextOf(object);
      const isOurs = signs(await look(session, { id: replaces })) && !(await signersOf(session, replaces))[0];
      await key.store(object, issued);
      if (!isOurs) return;
      await (await webKeys()).activate(session.zitadel, { keyId: issued.id });
      await shows(async () => signs(await look(session, { id: issued.id })));
    },

    awaited: async (object) =>
      signs(await retiringKey(object))
        ? 'the signing of tokens. Check the Webkey.active that refers to this resource'
        : undefined,

    async reachedAt(object) {
      const old = await retiringKey(object);
      return old?.values.state === 'STATE_INACTIVE' ? old.changedAt : undefined;
    },

    revoke: async (object, old) => (await stays(object, old.id)) || key.revoke?.(object, old),
    isRefused: async (object, old) => (await stays(object, old.id)) || !!(await key.isRefused?.(object, old)),
  };
}
