import { ADOPT } from '../../src/api/kind.ts';
import { messageOf } from '../../src/api/problem.ts';
import { conditionOf } from '../../src/api/resource.ts';
import type { ForeignIssuer } from '../../src/api/trust/backend.ts';
import { SOURCES } from '../../src/api/trust/kinds.ts';
import { readPublisher } from '../../src/clients/trust/config-backend.ts';
import { mirrorCondition } from '../../src/plan/trust/mirror.ts';
import { error, ok, warning, type Finding } from '../core/finding.ts';
import { prefixFieldOf } from './crd.ts';
import type { Services } from './services.ts';

const overlapsOurs = ({ prefix }: ForeignIssuer): boolean =>
  prefix !== undefined && SOURCES.some((one) => `${one}:`.startsWith(prefix) || prefix.startsWith(`${one}:`));

function examineForeign({ issuerURL, handMade }: ForeignIssuer): Finding {
  const unmanaged = `The entry for ${issuerURL} was made by hand, so Authloom neither checks nor revokes it. Annotate its ControlPlane with ${ADOPT}=true, or remove the entry.`;
  const posing = `The foreign issuer ${issuerURL} can pose as any ControlPlane's user. Give it a prefix of its own.`;
  return warning(handMade ? unmanaged : posing);
}

async function examineBackend(services: Services): Promise<Finding[]> {
  const backend = services.backend();
  const { title, capacity } = backend;
  const { ours, foreign, file } = await backend.read();
  const count = ours.size + foreign.length;
  const findings = [
    count < capacity
      ? ok(`Issuers are registered in ${title}: ${ours.size} of ours and ${foreign.length} of others.`)
      : warning(`There are ${count} issuers in ${title}, and no more fit. Revoke those that are not needed.`),
    ...foreign.filter(overlapsOurs).map(examineForeign),
  ];
  const flawed = `The API server would refuse ${title}: ${file?.flaw}. Fix it before the server restarts.`;
  if (file?.flaw) findings.push(error(flawed));
  if (!(await backend.isWritable()))
    findings.push(error(`The worker cannot write ${title}. Give it that right.`));
  if (!file) return findings;

  const reloads = await services.reloads();
  if (reloads?.hash === file.hash) return [...findings, ok(`The API server runs ${title}.`)];
  const doubt = reloads
    ? `The API server is not running ${title}. Unless that has just changed, check --authentication-config and the server's log.`
    : 'The API server does not show which authentication file it runs. That takes Kubernetes 1.34, --authentication-config and the right to read /metrics.';
  return [...findings, warning(doubt)];
}

/** The worker's record counts: doctor may reach the API server at another address than the worker does. */
async function examineMirror({ kube, mirror, backend }: Services): Promise<Finding[]> {
  const progress = (await backend().read()).file?.progress;
  if (!progress) return [];
  const wanted = mirror.wanted();
  const recorded = conditionOf(await readPublisher(kube), 'Ready');
  if (recorded?.status === 'False') return [warning(recorded.message ?? recorded.reason)];
  const address = progress.mirror ?? wanted;
  const obstacle = address && (await mirror.obstacleAt(address));
  if (!progress.mirror) {
    if (wanted && !obstacle) return [ok(`The mirror at ${wanted.url} can be read. The worker will try it.`)];
    return [warning(mirrorCondition({ obstacle: obstacle?.message }, wanted).message ?? '')];
  }
  if (obstacle?.refused) return [warning(obstacle.message)];
  return [ok(`Copies of the issuers can be read at ${progress.mirror.url}.`)];
}

async function examineCrd(services: Services): Promise<Finding[]> {
  const message =
    'The ControlPlane CRD drops status.oidcIssuer. Apply deploy/trust/controlplane-crd-patch.json.';
  return (await prefixFieldOf(services)) === 'pruned' ? [warning(message)] : [];
}

async function examineAccess({ platform, authorities }: Services): Promise<Finding[]> {
  await authorities();
  return (await platform?.list()) ? [ok('The platform cluster serves AccessRequests to the worker.')] : [];
}

export async function examine(services: Services): Promise<Finding[]> {
  if (!services.settings.trustRegistrar)
    return [warning('No ControlPlane can be trusted until --trust-registrar is set.')];
  const findings = [examineBackend, examineMirror, examineCrd, examineAccess].map((look) =>
    look(services).catch((cause: unknown) => [error(messageOf(cause))]),
  );
  return (await Promise.all(findings)).flat();
}
