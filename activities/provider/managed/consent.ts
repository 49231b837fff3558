import { doubtAbout } from '../../../src/api/provider/kinds.ts';
import type { ManagedObject } from '../../../src/api/provider/managed-kind.ts';
import type { Use } from '../../../src/plan/consent.ts';
import { useOf, type NamedConfig } from '../../../src/plan/provider/config-use.ts';
import { isInherited } from '../../../src/plan/provider/managed/record.ts';
import { mayUse } from '../../core/consent.ts';

/** The use of a ClusterProviderConfig that its owner does not allow, if there is one. */
export function refusedUse(object: ManagedObject, via: NamedConfig): Use | undefined {
  const use = useOf(object, via);
  const served = isInherited(object) && doubtAbout(object) === undefined;
  return use && !mayUse({ ...use, served }) ? use : undefined;
}
