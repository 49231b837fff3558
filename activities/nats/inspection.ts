import { ACCOUNT } from '../../src/api/nats/kinds.ts';
import { nodeUnavailable } from '../../src/api/nats/nodes.ts';
import { Problem, tried, unlessProblem } from '../../src/api/problem.ts';
import { conditionOf, describe } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { someOf } from '../../src/plan/plan.ts';
import { error, ok, warning, type Finding } from '../core/finding.ts';
import type { System } from './resolver.ts';
import { mapSome, type Services } from './services.ts';
import { checkSystem } from './system.ts';

async function examineSystem(system: System): Promise<Finding> {
  const provider = await tried(() => checkSystem(system));
  if (provider instanceof Problem)
    return (provider.reason === 'NoSystem' ? warning : error)(provider.message);
  const { silent = [] } = unlessProblem(await tried(() => provider.roster())) ?? {};
  if (silent.length > 0)
    return warning(nodeUnavailable(system.name, silent, 'revocations and deletions stay open').message);
  const removal = await tried(() => provider.checkRemoval());
  return removal instanceof Problem
    ? warning(`${removal.message} Until then, no Account there can be deleted.`)
    : ok(`The server of ${system.name} answers and trusts the operator key.`);
}

export async function examine({ kube, resolver, legacy }: Services): Promise<Finding[]> {
  const systems = [...(await resolver.all()), ...(legacy.url ? [resolver.legacy] : [])];
  const findings = await mapSome(systems, examineSystem);

  const { defaultTarget } = resolver;
  const fallback = defaultTarget && (await tried(() => resolver.find(defaultTarget)));
  if (fallback instanceof Problem) findings.push(error(`NATS_CLUSTER_REF: ${fallback.message}`));

  const astray = ((await unlessUnserved(kube.list(ACCOUNT))) ?? [])
    .filter((account) => conditionOf(account, 'Bound')?.status === 'False')
    .map(({ metadata }) => describe(ACCOUNT, metadata));
  if (astray.length > 0)
    findings.push(
      warning(`Served elsewhere than the spec says: ${someOf(astray)}. See the condition Bound.`),
    );
  return findings;
}
