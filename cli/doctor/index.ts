import { error, ok, type Finding } from '../../activities/core/finding.ts';
import { parseSettings } from '../../worker/settings.ts';
import { DEPLOYMENT } from '../../src/api/builtin.ts';
import type { Module } from '../../src/api/module.ts';
import type { Name } from '../../src/api/resource.ts';
import { hasReason } from '../../src/clients/kube/errors.ts';
import { scrub, withSecrecy } from '../../src/clients/secrecy.ts';
import { Session, explain, type Flags } from '../cluster/session.ts';
import { chosenModules, doctorSettings } from '../options.ts';
import { counted, oneLine, paint, print, table, type Colour } from '../output.ts';
import { checkConsent } from './consent.ts';
import { checkCrds, installedFor } from './crds.ts';
import { checkRbac } from './rbac.ts';
import { checkOtherControllers, type Deployment } from './other-controllers.ts';
import { checkTemporal } from './temporal.ts';

type Result = Finding & { check: string };

const COLOURS: Record<Finding['level'], Colour> = { ok: 'green', warning: 'yellow', error: 'red' };

/** A check that cannot be made is an error, and the others go on. */
function run(check: string, work: () => Promise<Finding[]>): Promise<Result[]> {
  return withSecrecy(async () => {
    const findings = await work().catch((caught: unknown) => [error(explain(caught))]);
    return findings.map(({ level, message }) => ({ check, level, message: scrub(message) }));
  });
}

/** The account that was named, else that of the chart's Deployment. */
function workerAccount(named: string | undefined, deployments: Deployment[] = []): Name | undefined {
  const [namespace, name] = named?.split('/') ?? [];
  if (name) return { namespace, name };
  const worker = deployments.find(
    ({ metadata }) => metadata.labels?.['app.kubernetes.io/name'] === 'authloom',
  );
  // In the worker's own pod the caller is the worker, which may ask only about itself.
  if (!worker || process.env.KUBERNETES_SERVICE_HOST) return undefined;
  return {
    namespace: worker.metadata.namespace,
    name: worker.spec.template.spec.serviceAccountName ?? 'default',
  };
}

const examine = (session: Session, module: Module): Promise<Finding[]> =>
  session.withModules([module], async ([opened]) => (await opened?.examine?.()) ?? []);

async function checkAll(session: Session, modules: Module[], serviceAccount?: string): Promise<Result[]> {
  const { kube } = session;
  let deployments: Deployment[] | undefined;
  const reached = await run('Kubernetes', async () => {
    try {
      deployments = await kube.list<Deployment>(DEPLOYMENT);
    } catch (caught) {
      if (!hasReason(caught, 'Forbidden'))
        return [error(`${explain(caught)}. Check KUBECONFIG and --context.`)];
    }
    return [ok(`${kube.transport.server} answers.`)];
  });
  if (reached[0]?.level === 'error') return reached;

  const account = workerAccount(serviceAccount, deployments);
  const crds = modules.map((module) => ({ module, installed: installedFor(kube, module) }));
  const results = await Promise.all([
    run('Temporal', () => session.askTemporal(checkTemporal)),
    ...crds.map(({ module, installed }) => run('CRDs', async () => checkCrds(module, await installed))),
    ...modules.map((module) => run('RBAC', () => checkRbac(kube, module, account))),
    ...crds
      .filter(({ module }) => module.definitions.length > 0)
      .map(({ module, installed }) =>
        run('Rivals', async () =>
          checkOtherControllers(kube, module, await installed.catch(() => []), deployments),
        ),
      ),
    run('Consent', () => checkConsent(session, modules)),
    ...modules.map((module) => run(module.name, () => examine(session, module))),
  ]);
  return [...reached, ...results.flat()];
}

export async function doctor(flags: Flags): Promise<number> {
  const { serviceAccount } = parseSettings(doctorSettings, flags);
  const findings = await checkAll(new Session(flags), chosenModules(flags), serviceAccount);
  const count = (wanted: string): number => findings.filter(({ level }) => level === wanted).length;
  print(flags.output, { findings }, () => [
    ...table(
      findings.map(({ level, check, message }) => [paint(COLOURS[level], level), check, oneLine(message)]),
    ),
    '',
    `${counted(count('error'), 'error')}, ${counted(count('warning'), 'warning')}.`,
  ]);
  return count('error') > 0 ? 1 : 0;
}
