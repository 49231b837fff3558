import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { messageOf } from '../../src/api/problem.ts';
import { describe } from '../../src/api/resource.ts';
import type { Helm } from '../../src/clients/helm/helm.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { DEFAULT_CHART_VERSION } from '../../src/plan/authstack/release.ts';
import type { Finding } from '../core/module.ts';
import { currentInstance } from '../provider/instance.ts';
import { stackConnection } from './connection.ts';

const finding = (level: Finding['level'], check: Promise<string>, about = ''): Promise<Finding> =>
  check.then(
    (message) => ({ level: 'ok', message: about + message }),
    (error: unknown) => ({ level, message: about + messageOf(error) }),
  );

async function tryPat(kube: Kube, { metadata }: AuthStack): Promise<string> {
  const { endpoint, credential, origin } = await stackConnection(kube, metadata);
  const zitadel = new Zitadel(endpoint, credential, origin);
  const { id } = await currentInstance(zitadel).finally(() => zitadel.close());
  return `its admin PAT reaches instance ${id}.`;
}

export async function examineStacks(kube: Kube, helm: Helm, allowedHomes?: string[]): Promise<Finding[]> {
  const stacks = (await unlessUnserved(kube.list<AuthStack>(AUTH_STACK))) ?? [];
  const anywhere: Finding = {
    level: 'warning',
    message:
      "An AuthStack may live in any namespace, and its chart runs with the worker's rights. Set --stack-namespaces.",
  };
  return Promise.all([
    finding(
      'error',
      helm.version().then((version) => `Helm ${version} is on PATH.`),
    ),
    finding(
      'error',
      helm.chartFacts(DEFAULT_CHART_VERSION).then(({ version }) => `Chart ${version} can be fetched.`),
    ),
    ...(allowedHomes ? [] : [anywhere]),
    // Only a warning, since an address inside the cluster may be out of reach from here.
    ...stacks
      .filter(({ status }) => status?.installed && status.bootstrap)
      .map((stack) => finding('warning', tryPat(kube, stack), `${describe(AUTH_STACK, stack.metadata)}: `)),
  ]);
}
