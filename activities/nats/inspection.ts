import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_ID, BINDING, LEGACY, isObserved, labelOf } from '../../src/api/nats/kinds.ts';
import { Problem } from '../../src/api/problem.ts';
import { conditionOf, describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/nats/present.ts';
import type { DriftCheck, Finding } from '../core/module.ts';
import { claimsHashOf } from './account-id.ts';
import type { System } from './resolver.ts';
import { mapSome, once, orProblem, type Services } from './services.ts';

/** One lookup on the server for each account, and no read of Kubernetes but each system's. */
export function accountDrift({ resolver }: Services): DriftCheck {
  return {
    kind: ACCOUNT,
    async find(objects) {
      const providerOf = once(async (uid) => {
        const provider = await (await resolver.bound(uid)).open();
        await provider.check();
        return provider;
      });
      const differs = async (account: Account): Promise<boolean> => {
        const provider = await providerOf(labelOf(account, BINDING) ?? LEGACY);
        const live = await provider.getAccount(labelOf(account, ACCOUNT_ID) ?? '');
        if (!live || claimsHashOf(live) !== account.status?.claimsHash) return true;
        return !isObserved(account) && live.iss !== provider.issuer;
      };
      const drifted = await mapSome(objects, (object) => differs(object as Account).catch(() => true));
      return objects.filter((_, at) => drifted[at]);
    },
  };
}

async function examineSystem(system: System): Promise<Finding> {
  const provider = await orProblem(async () => {
    const refusal = await system.refusal?.();
    if (refusal) throw refusal;
    const opened = await system.open();
    await opened.check();
    return opened;
  });
  if (provider instanceof Problem)
    return { level: provider.reason === 'NoSystem' ? 'warning' : 'error', message: provider.message };
  const removal = await orProblem(() => provider.checkRemoval());
  return removal instanceof Problem
    ? { level: 'warning', message: `${removal.message} Until then, no Account there can be deleted.` }
    : { level: 'ok', message: `The server of ${system.name} answers and trusts the operator key.` };
}

export async function examine({ kube, resolver, servers }: Services): Promise<Finding[]> {
  const systems = [...(await resolver.all()), ...(servers.legacy.url ? [resolver.legacy] : [])];
  const findings = await mapSome(systems, examineSystem);

  const { defaultTarget } = resolver;
  const fallback = defaultTarget && (await orProblem(() => resolver.find(defaultTarget)));
  if (fallback instanceof Problem)
    findings.push({ level: 'error', message: `NATS_CLUSTER_REF: ${fallback.message}` });

  const astray = ((await unlessUnserved(kube.list(ACCOUNT))) ?? [])
    .filter((account) => conditionOf(account, 'Bound')?.status === 'False')
    .map(({ metadata }) => describe(ACCOUNT, metadata));
  if (astray.length > 0) {
    const message = `Served elsewhere than the spec says: ${someOf(astray)}. See the condition Bound.`;
    findings.push({ level: 'warning', message });
  }
  return findings;
}
