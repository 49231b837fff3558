import { isPaused } from '../../../src/api/kind.ts';
import type { Plan } from '../../../src/api/plan.ts';
import { fieldsWhere } from '../../../src/api/provider/fields.ts';
import { configPathOf } from '../../../src/api/provider/kinds.ts';
import type { ManagedKind, ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import { refusalOf } from '../../../src/plan/consent.ts';
import { isServerRemoved, type NamedConfig } from '../../../src/plan/provider/config-use.ts';
import { planRelease } from '../../../src/plan/provider/managed/connection-secret.ts';
import { recordedConfigOf } from '../../../src/plan/provider/managed/record.ts';
import { hasToCleanUp, stays } from '../../../src/plan/provider/managed/removal.ts';
import { planNarrowing } from '../../../src/plan/provider/managed/update.ts';
import { requirePolicies } from '../../../src/plan/provider/managed/wanted.ts';
import type { Planner } from '../../core/module.ts';
import { configUserPlanner } from '../config-user.ts';
import type { Services } from '../connection.ts';
import { planApply } from './apply.ts';
import { ownSecret } from './connection-secret.ts';
import { refusedUse } from './consent.ts';
import { isBindingRefused } from './references.ts';
import { heldAnyway, planRemoval, planWithdrawal } from './remove.ts';
import { credentialsOf } from './rotation/index.ts';
import { openSession } from './session.ts';

export function managedPlanner(services: Services, kind: ManagedKind): Planner {
  const { connector } = services;

  /** It goes through the ProviderConfig that gave the access, whichever one the spec has come to name. */
  async function withdrawal(object: ManagedObject): Promise<Plan | undefined> {
    const providerConfigRef = recordedConfigOf(object);
    // A person's account is data, and is not destroyed on another's say.
    if (!kind.access || kind.key === 'HumanUser.user' || !providerConfigRef) return undefined;
    const via = await connector.configOf({ ...object, spec: { providerConfigRef } });
    if (!via.config || isServerRemoved(object, via)) return undefined;
    if (!refusedUse(object, via) && !(await isBindingRefused({ ...services, object }, kind)))
      return undefined;
    return planWithdrawal(await openSession(services, kind, object, providerConfigRef));
  }

  async function narrowing(object: ManagedObject, via: NamedConfig): Promise<Plan> {
    const { status } = object;
    const grants = Object.values(kind.fields).some((field) => field.grants);
    // Crossplane's CRDs keep no record of the ProviderConfig.
    const path = status?.atProvider?.id && (status.zitadel?.providerConfig ?? configPathOf(object));
    const isServed = path === configPathOf(object) && via.config && !isServerRemoved(object, via);
    if (!grants || !isServed || isPaused(object, kind) || refusedUse(object, via)) return {};
    const session = await openSession(services, kind, object);
    const held = await heldAnyway(session);
    return held ? planNarrowing(kind, object, held.thing, session.place, held) : {};
  }

  return configUserPlanner<ManagedObject>(connector, {
    kind,
    credentials: credentialsOf(services, kind),
    shows: Object.keys(fieldsWhere(kind.fields, ({ personal }) => !personal)),
    async apply(object, via) {
      requirePolicies(object);
      const refused = refusedUse(object, via);
      if (refused) throw refusalOf(refused);
      return planApply(await openSession(services, kind, object));
    },
    revoke: async (object, via) => (await withdrawal(object)) ?? narrowing(object, via),
    async remove(object, via) {
      const what = `the ${kind.noun} ${object.status?.atProvider?.id ?? ''}`.trim();
      if (!hasToCleanUp(object)) return {};
      if (isServerRemoved(object, via))
        return stays(what, 'it was uninstalled first, and its database may still have it');
      if (!refusedUse(object, via)) return planRemoval(await openSession(services, kind, object));
      return (
        (await withdrawal(object)) ??
        stays(what, 'this namespace may no longer use the ClusterProviderConfig')
      );
    },
    orphan: async (object) => planRelease(kind, object, await ownSecret({ ...services, kind, object })),
  });
}
