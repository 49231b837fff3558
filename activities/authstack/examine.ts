import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import type { AuthStack } from '../../src/api/authstack/schema.ts';
import { messageOf } from '../../src/api/problem.ts';
import { conditionOf, describe } from '../../src/api/resource.ts';
import { unlessUnserved, type Kube } from '../../src/clients/kube/kube.ts';
import { currentInstance } from '../../src/clients/zitadel/instance.ts';
import { Zitadel } from '../../src/clients/zitadel/zitadel.ts';
import { labelCommand, permissionIn } from '../../src/plan/authstack/permission.ts';
import { PASSWORD_CHECKED } from '../../src/plan/authstack/present.ts';
import { DEFAULT_CHART_VERSION } from '../../src/plan/authstack/revisions.ts';
import type { Finding } from '../core/finding.ts';
import { stackConnection } from '../core/stack-connection.ts';
import { observe, type Clients } from './observe.ts';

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

/** A stack that is not served may name any Secret and any address, so its PAT is not tried. */
async function examineStack(clients: Clients, object: AuthStack): Promise<Finding[]> {
  const about = `${describe(AUTH_STACK, object.metadata)}: `;
  const warning = (message: string): Finding => ({ level: 'warning', message: about + message });
  const { record, refusal } = await observe(clients, object, permissionIn);
  if (refusal) return [warning(refusal.message)];

  const findings = [];
  if (record.permission === 'Inherited')
    findings.push(
      warning(`it is served only because it was before. Commit this label: ${labelCommand(object)}`),
    );
  const password = conditionOf(object, PASSWORD_CHECKED)?.message;
  if (password) findings.push(warning(password));
  // Only a warning, since an address inside the cluster may be out of reach from here.
  if (object.status?.installed && object.status.bootstrap)
    findings.push(await finding('warning', tryPat(clients.kube, object), about));
  return findings;
}

export async function examineStacks(clients: Clients): Promise<Finding[]> {
  const { kube, helm } = clients;
  const stacks = (await unlessUnserved(kube.list<AuthStack>(AUTH_STACK))) ?? [];
  const onPath = helm.version().then((version) => `Helm ${version} is on PATH.`);
  const chart = helm.chartFacts(DEFAULT_CHART_VERSION);
  const fetched = chart.then(({ version }) => `Chart ${version} can be fetched.`);
  const findings = await Promise.all([
    ...[onPath, fetched].map((check) => finding('error', check)),
    ...stacks.map((stack) => examineStack(clients, stack)),
  ]);
  return findings.flat();
}
