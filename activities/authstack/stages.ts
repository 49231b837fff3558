// What each stage holds, given what the cluster holds.
import {
  CNPG_CLUSTER,
  EXTERNAL_SECRET,
  PASSWORD,
  PSQL_CLUSTER,
  PUSH_SECRET,
} from '../../src/api/authstack/kinds.ts';
import { NAMESPACE, SECRET } from '../../src/api/builtin.ts';
import { wait } from '../../src/api/problem.ts';
import {
  CLUSTER_PROVIDER_CONFIG,
  INSTANCE,
  PROVIDER_CONFIG,
  SMTP_CONFIG,
} from '../../src/api/provider/kinds.ts';
import type { Resource } from '../../src/api/resource.ts';
import { unlessUnserved } from '../../src/clients/kube/kube.ts';
import { actionFor, type Child } from '../../src/plan/authstack/children.ts';
import { observerChildren, providerChildren, pushChildren } from '../../src/plan/authstack/credentials.ts';
import { databaseChildren, namespaceChildren } from '../../src/plan/authstack/data.ts';
import { atHome, onTarget, type Place } from '../../src/plan/authstack/external-secrets.ts';
import { idIn } from '../../src/plan/authstack/legacy.ts';
import { awaitsSync, type ChildObject } from '../../src/plan/authstack/readiness.ts';
import { smtpChildren, smtpPlaceOf } from '../../src/plan/authstack/smtp.ts';
import type { Stage } from '../../src/plan/authstack/stages.ts';
import { caOf } from './connection.ts';
import { generatorOf, inputsOf } from './inputs.ts';
import { legacyIdHolder } from './legacy.ts';
import { requirePat } from './pat.ts';
import { readSender } from './sender.ts';
import type { Installation } from './sites.ts';

export interface StageContents {
  children: Child[];
  /** Not all of it is known now, so nothing in it counts as obsolete. */
  partial?: boolean;
}

/** The kind that already holds the data wins, so that installing the other operator moves nothing. */
async function databaseOperator({ kube, target, stack }: Installation): Promise<'psql' | 'cnpg'> {
  const name = `${stack.name}-pg`;
  const psql = await unlessUnserved(
    kube.get(PSQL_CLUSTER, { name, namespace: stack.home }).then((found) => ({ found })),
  );
  if (psql?.found) return 'psql';
  const cnpg = await unlessUnserved(
    target.kube.get(CNPG_CLUSTER, { name, namespace: stack.namespace }).then((found) => ({ found })),
  );
  if (psql && !cnpg?.found) return 'psql';
  if (cnpg) return 'cnpg';
  throw wait(
    'CrdMissing',
    "spec.database.embedded needs the CRD of PSQLCluster or of CloudNativePG's Cluster. Install one of the operators.",
  );
}

async function childrenOf(at: Installation, stage: Exclude<Stage, 'smtp'>): Promise<Child[]> {
  const { stack } = at;
  const { database, providerConfig, instanceDiscovery } = stack.spec;
  switch (stage) {
    case 'namespace':
      return namespaceChildren(stack);
    case 'generator':
      return generatorOf(at);
    case 'inputs':
      return inputsOf(at);
    case 'database':
      return database.embedded ? databaseChildren(stack, await databaseOperator(at)) : [];
    case 'push':
      return stack.push ? pushChildren(stack, (await requirePat(at)).pat) : [];
    case 'provider':
      if (!providerConfig?.create) return [];
      return providerChildren(stack, { pat: (await requirePat(at)).pat, ca: await caOf(at.kube, stack) });
    case 'observer': {
      const holder = instanceDiscovery?.enabled ? await legacyIdHolder(at) : undefined;
      return observerChildren(stack, holder && idIn(holder));
    }
  }
}

/** Whether an SMTP Config exists whose password is about to be fetched anew, or has not arrived yet. */
async function isSwitching({ kube, stack }: Installation, children: Child[]): Promise<boolean> {
  const [password, config] = [children[0], children.find(({ type }) => type === SMTP_CONFIG)];
  if (!password || !config || !(await kube.get(SMTP_CONFIG, config))) return false;
  const found = await kube.get<ChildObject>(EXTERNAL_SECRET, password);
  return !!found && (actionFor(stack, 'smtp', password, found) !== undefined || awaitsSync(found));
}

export async function contentsOf(at: Installation, stage: Stage): Promise<StageContents> {
  if (stage !== 'smtp') return { children: await childrenOf(at, stage) };
  if (!at.stack.spec.smtp?.enabled) return { children: [] };
  const { sender, fault } = await readSender(at);
  const facts = {
    sender,
    sound: !fault,
    remote: at.target.kubeconfig !== undefined,
    ca: await caOf(at.kube, at.stack),
  };
  const switching = await isSwitching(at, smtpChildren(at.stack, facts));
  return {
    children: smtpChildren(at.stack, { ...facts, switching }),
    partial: !sender || fault !== undefined,
  };
}

/** Where a stage's children can be, in the order in which they are deleted. */
export function shelvesOf({ stack, target }: Installation, stage: Stage): (Place & { type: Resource })[] {
  const shelves = (place: Place, ...types: Resource[]): (Place & { type: Resource })[] =>
    types.map((type) => ({ ...place, type }));
  const [there, here] = [onTarget(stack), atHome(stack)];
  return {
    namespace: shelves(there, NAMESPACE),
    generator: shelves(there, PUSH_SECRET, EXTERNAL_SECRET, PASSWORD, SECRET),
    inputs: shelves(there, EXTERNAL_SECRET, SECRET),
    database: [...shelves(here, PSQL_CLUSTER), ...shelves(there, CNPG_CLUSTER, EXTERNAL_SECRET)],
    push: shelves(there, PUSH_SECRET),
    provider: shelves(here, PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG, EXTERNAL_SECRET, SECRET),
    observer: shelves(here, INSTANCE),
    smtp: shelves(
      smtpPlaceOf(stack, target.kubeconfig !== undefined),
      SMTP_CONFIG,
      PROVIDER_CONFIG,
      EXTERNAL_SECRET,
    ),
  }[stage];
}
