import { messageOf } from '../../src/api/problem.ts';
import { SOURCES } from '../../src/api/trust/kinds.ts';
import type { Finding } from '../core/module.ts';
import { prefixFieldOf } from './control-plane.ts';
import type { Services } from './services.ts';

const ok = (message: string): Finding => ({ level: 'ok', message });
const warning = (message: string): Finding => ({ level: 'warning', message });
const error = (message: string): Finding => ({ level: 'error', message });

const overlapsOurs = (prefix: string): boolean =>
  SOURCES.some((source) => `${source}:`.startsWith(prefix) || prefix.startsWith(`${source}:`));

async function examineBackend({ registrar: { backend } }: Services): Promise<Finding[]> {
  const { title, capacity, loadsAsOne } = backend;
  const { ours, foreign, flaw, hash } = await backend.read();
  const count = ours.size + foreign.length;
  const findings = [
    count < capacity
      ? ok(`Issuers are registered in ${title}: ${ours.size} of ours and ${foreign.length} of others.`)
      : warning(`There are ${count} issuers in ${title}, and no more fit. Revoke those that are not needed.`),
    ...foreign
      .filter(({ prefix }) => prefix !== undefined && overlapsOurs(prefix))
      .map(({ issuerURL }) =>
        warning(
          `The foreign issuer ${issuerURL} can pose as any ControlPlane's user. Give it a prefix of its own.`,
        ),
      ),
  ];
  if (flaw)
    findings.push(
      error(`The API server would refuse ${title}: ${flaw}. Mend it before the server restarts.`),
    );
  if (!(await backend.isWritable()))
    findings.push(error(`The worker cannot write ${title}. Give it that right.`));
  if (!loadsAsOne) return findings;

  const reloads = await backend.reloads();
  if (reloads?.hash === hash) return [...findings, ok(`The API server runs ${title}.`)];
  const doubt = reloads
    ? `The API server is not running ${title}. Unless that has just changed, check --authentication-config and the server's log.`
    : 'The API server does not show which authentication file it runs. That takes Kubernetes 1.34, --authentication-config and the right to read /metrics.';
  return [...findings, warning(doubt)];
}

async function examineMirror({ registrar: { backend } }: Services): Promise<Finding[]> {
  if (!backend.loadsAsOne) return [];
  if (!backend.mirror) {
    return [
      warning(
        "The API server calls each tenant's issuer itself, so one that is down can delay the others. Set --trust-mirror-url.",
      ),
    ];
  }
  await backend.mirror.check();
  return [ok(`Copies of the issuers can be read at ${backend.mirror.url}.`)];
}

async function examineCrd(services: Services): Promise<Finding[]> {
  if ((await prefixFieldOf(services)) !== 'pruned') return [];
  return [
    warning('The ControlPlane CRD drops status.oidcIssuer. Apply deploy/trust/controlplane-crd-patch.json.'),
  ];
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
