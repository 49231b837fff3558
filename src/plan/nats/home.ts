import { ACCOUNT_SIGNER, LEGACY } from '../../api/nats/kinds.ts';
import { Problem, unlessProblem, wait } from '../../api/problem.ts';
import type { KubeObject } from '../../api/resource.ts';
import { consentTo, type Use } from '../consent.ts';
import type { Hold } from './marks.ts';

export interface SeenSystem {
  uid: string;
  name: string;
  deleting: boolean;
  /** Absent for the legacy system, which is open to all. */
  sharing?: Pick<Use, 'type' | 'shared' | 'allowedByDefault'>;
}

export const jwtOn = ({ name }: SeenSystem): string => `the account's JWT on ${name}`;

/** Where an Account is served. */
export interface SeenHome {
  system: SeenSystem;
  hold?: Hold;
  /** What its spec names. A fault in that does not keep a bound account from being served. */
  wanted: SeenSystem | Problem;
}

/** Whether the answer is no even for a use that has been served. */
export const isWithdrawn = (user: KubeObject, sharing: SeenSystem['sharing']): boolean =>
  sharing !== undefined && consentTo({ user, ...sharing, served: true }) === 'Refused';

/** What a system's servers know of an account. */
export interface Sighting<System> {
  system: System;
  trustsSigner: boolean;
  hasAccount: boolean;
}

/** An account that has been pushed but has no binding lives on the legacy system, or is older than the label. */
export function placeUnbound<System extends SeenSystem>(
  account: KubeObject,
  seen: { wanted: Sighting<System> | Problem; legacy?: Sighting<System>; same: boolean; exists: boolean },
): System {
  const { wanted, legacy, same, exists } = seen;
  if (wanted instanceof Problem) {
    // A system that exists and cannot be asked may be the one that has the account.
    if (legacy?.hasAccount || (legacy?.trustsSigner && !exists)) return legacy.system;
    throw wanted;
  }
  const { system } = wanted;
  // One operator may run several systems, and the account's clients and streams are on the legacy one.
  const mayBind = same && !system.deleting && !isWithdrawn(account, system.sharing);
  if (wanted.trustsSigner) return !legacy?.hasAccount || mayBind ? system : legacy.system;
  if (legacy?.hasAccount || legacy?.trustsSigner) return legacy.system;
  if (wanted.hasAccount) return system;
  throw wait(
    'BindingLost',
    `The account was signed by ${account.metadata.labels?.[ACCOUNT_SIGNER]} for another system than ${system.name}. Refer to that system and migrate, or remove the label ${ACCOUNT_SIGNER} to start it here without its streams.`,
  );
}

/** nauth's words, which alerts and tests look for. */
export const alreadyBound = (uid: string): string => `account already bound to cluster with uid: ${uid}`;

/** What to do, while the reference and the binding differ. */
export function adviceOn({ system, wanted }: SeenHome): string | undefined {
  const named = unlessProblem(wanted);
  if (named?.uid === system.uid) return undefined;
  const where = system.uid === LEGACY ? system.name : `${system.name} (${alreadyBound(system.uid)})`;
  const stay = system.uid === LEGACY ? 'Remove the reference' : 'Point spec.natsClusterRef at it';
  const move =
    named && named.uid !== LEGACY ? `, or move the account to ${named.name} with a SystemMigration` : '';
  return `It is served on ${where}, which its spec does not name. ${stay}${move}.`;
}
