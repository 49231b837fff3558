// What each stage is to hold, and what it holds.
import {
  CNPG_CLUSTER,
  EXTERNAL_SECRET,
  PASSWORD,
  PSQL_CLUSTER,
  PUSH_SECRET,
} from '../../api/authstack/kinds.ts';
import type { Stage } from '../../api/authstack/steps.ts';
import { CRD, NAMESPACE, SECRET } from '../../api/builtin.ts';
import { objectKey } from '../../api/fingerprint.ts';
import { crdNameOf } from '../../api/kind.ts';
import { waitFor } from '../../api/problem.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG } from '../../api/provider/kinds.ts';
import type { KubeObject, Resource } from '../../api/resource.ts';
import { CA_FIELD, caIn, caSecretOf } from './access.ts';
import { actionFor, selectorOf, type Child } from './children.ts';
import { observerChildren, providerChildren, pushChildren } from './credentials.ts';
import { databaseChildren, namespaceChildren } from './data.ts';
import { generatorOf, inputsOf } from './inputs.ts';
import { idIn, legacyIdHolder } from './legacy.ts';
import {
  atHome,
  ifServed,
  neededValue,
  onTarget,
  type Located,
  type Observation,
  type Place,
  type Source,
} from './observation.ts';
import { patOf } from './pat.ts';
import { awaitsSync, type ChildObject } from './readiness.ts';
import { readSender } from './sender.ts';
import { smtpChildren, smtpPlaceOf } from './smtp.ts';

/** The kind that already holds the data wins, so that installing the other operator moves nothing. */
function databaseOperator(seen: Observation): 'psql' | 'cnpg' {
  const look = (type: Resource, place: Place): { found?: KubeObject } | undefined =>
    ifServed(() => ({ found: seen.get({ type, name: `${seen.stack.name}-pg`, ...place }) }));
  const psql = look(PSQL_CLUSTER, atHome(seen.stack));
  if (psql?.found) return 'psql';
  const cnpg = look(CNPG_CLUSTER, onTarget(seen.stack));
  if (psql && !cnpg?.found) return 'psql';
  if (cnpg) return 'cnpg';
  throw waitFor(
    objectKey(CRD, { name: crdNameOf(CNPG_CLUSTER) }),
    'CrdMissing',
    "spec.database.embedded needs the CRD of PSQLCluster or of CloudNativePG's Cluster. Install one of the operators.",
  );
}

function caOf(seen: Observation): string | undefined {
  const ca = caSecretOf(seen.stack);
  return ca && caIn(neededValue(seen, { ...ca, purpose: CA_FIELD }, atHome(seen.stack)), ca);
}

/** Whether an SMTP Config exists whose password is about to be fetched anew, or has not arrived yet. */
function isSwitching(seen: Observation, children: Child[]): boolean {
  const [password, config] = [children[0], children.find(({ type }) => type === SMTP_CONFIG)];
  if (!password || !config || !seen.get(config)) return false;
  const found = seen.get<ChildObject>(password);
  return !!found && (actionFor(seen.stack, 'smtp', password, found) !== undefined || awaitsSync(found));
}

function smtpOf(seen: Observation): Child[] {
  const { sender, fault } = readSender(seen);
  const facts = { sender, sound: !fault, remote: seen.remote, ca: caOf(seen) };
  const switching = isSwitching(seen, smtpChildren(seen.stack, facts));
  return smtpChildren(seen.stack, { ...facts, switching });
}

export function childrenOf(seen: Observation, stage: Stage): Child[] {
  const { stack } = seen;
  const { database, providerConfig, instanceDiscovery, smtp } = stack.spec;
  switch (stage) {
    case 'namespace':
      return namespaceChildren(stack);
    case 'generator':
      return generatorOf(seen);
    case 'inputs':
      return inputsOf(seen);
    case 'database':
      return database.embedded ? databaseChildren(stack, databaseOperator(seen)) : [];
    case 'push':
      return stack.push ? pushChildren(stack, patOf(seen)) : [];
    case 'provider':
      return providerConfig?.create ? providerChildren(stack, { pat: patOf(seen), ca: caOf(seen) }) : [];
    case 'observer':
      return instanceDiscovery?.enabled ? observerChildren(stack, idIn(legacyIdHolder(seen))) : [];
    case 'smtp':
      return smtp?.enabled ? smtpOf(seen) : [];
  }
}

/** Where a stage's children can be, in the order in which they are deleted. */
function sourcesOf({ stack, remote }: Observation, stage: Stage): Source[] {
  const sources = (place: Place, ...types: Resource[]): Source[] => types.map((type) => ({ ...place, type }));
  const [there, here] = [onTarget(stack), atHome(stack)];
  return {
    namespace: sources(there, NAMESPACE),
    generator: sources(there, PUSH_SECRET, EXTERNAL_SECRET, PASSWORD, SECRET),
    inputs: sources(there, EXTERNAL_SECRET, SECRET),
    database: [...sources(here, PSQL_CLUSTER), ...sources(there, CNPG_CLUSTER, EXTERNAL_SECRET)],
    push: sources(there, PUSH_SECRET),
    provider: sources(here, PROVIDER_CONFIG, CLUSTER_PROVIDER_CONFIG, EXTERNAL_SECRET, SECRET),
    observer: sources(here, INSTANCE),
    smtp: sources(smtpPlaceOf(stack, remote), SMTP_CONFIG, PROVIDER_CONFIG, EXTERNAL_SECRET),
  }[stage];
}

/** A child as the cluster has it. */
export type Existing = Located & { object: KubeObject };

/** Of all kinds, or `only` of some. */
export function existingIn(seen: Observation, stage: Stage, only?: Resource[]): Existing[] {
  // External Secrets copies an ExternalSecret's labels to its Secret.
  const isCopy = ({ metadata }: KubeObject): boolean =>
    metadata.ownerReferences?.some(({ kind }) => kind === EXTERNAL_SECRET.kind) ?? false;
  return sourcesOf(seen, stage)
    .filter(({ type }) => only?.includes(type) ?? true)
    .map((source) => ({ ...source, namespace: source.type.namespaced ? source.namespace : undefined }))
    .flatMap((source) =>
      (ifServed(() => seen.list({ ...source, labels: selectorOf(seen.stack, stage) })) ?? [])
        .filter((object) => !isCopy(object))
        .map((object) => ({ ...source, name: object.metadata.name, object })),
    );
}
