// What each stage is to hold, and what it holds.
import {
  CNPG_CLUSTER,
  EXTERNAL_SECRET,
  PASSWORD,
  PSQL_CLUSTER,
  PUSH_SECRET,
} from '../../api/authstack/kinds.ts';
import type { Stage } from '../../api/authstack/steps.ts';
import { NAMESPACE, SECRET } from '../../api/builtin.ts';
import { CLUSTER_PROVIDER_CONFIG, INSTANCE, PROVIDER_CONFIG, SMTP_CONFIG } from '../../api/provider/kinds.ts';
import type { KubeObject, Resource } from '../../api/resource.ts';
import { caOf } from './access.ts';
import { actionFor, selectorOf, type Child } from './children.ts';
import { observerChildren, providerChildren, pushChildren } from './credentials.ts';
import { databaseChildren, databaseOperator } from './database.ts';
import { generatorOf, inputsOf } from './inputs.ts';
import { idIn, legacyIdHolder } from './legacy.ts';
import { atHome, onTarget, type Located, type Observation, type Place, type Source } from './observation.ts';
import { checkPatEntry, patReaderRef } from './pat-entry.ts';
import { patOf } from './pat.ts';
import { awaitsSync, type ChildObject } from './readiness.ts';
import { readSender } from './sender.ts';
import { smtpChildren, smtpPlaceOf } from './smtp.ts';
import { storeOf } from './stores.ts';

/** Whether an SMTP Config exists whose password is about to be fetched anew, or has not arrived yet. */
function isSwitching(seen: Observation, children: Child[]): boolean {
  const [password, config] = [children[0], children.find(({ type }) => type === SMTP_CONFIG)];
  if (!password || !config || !seen.get(config)) return false;
  const found = seen.get<ChildObject>(password);
  return !!found && (actionFor(seen.stack, 'smtp', password, found) !== undefined || awaitsSync(found));
}

function smtpOf(seen: Observation): Child[] {
  const { sender, fault } = readSender(seen);
  const facts = { sender, sound: !fault, remote: seen.remote, pat: patReaderRef(seen), ca: caOf(seen) };
  const switching = isSwitching(seen, smtpChildren(seen.stack, facts));
  return smtpChildren(seen.stack, { ...facts, switching });
}

function pushOf(seen: Observation): Child[] {
  const store = storeOf(seen);
  checkPatEntry(seen, store);
  return pushChildren(seen.stack, store, patOf(seen));
}

export function childrenOf(seen: Observation, stage: Stage): Child[] {
  const { stack } = seen;
  const { database, providerConfig, instanceDiscovery, smtp } = stack.spec;
  const pat = stack.push ? patReaderRef : patOf;
  const children: Record<Stage, () => Child[]> = {
    namespace: () => [{ type: NAMESPACE, name: stack.namespace, onTarget: true, shared: true }],
    generator: () => generatorOf(seen),
    inputs: () => inputsOf(seen),
    database: () => (database.embedded ? databaseChildren(stack, databaseOperator(seen)) : []),
    push: () => (stack.push ? pushOf(seen) : []),
    provider: () => (providerConfig?.create ? providerChildren(stack, pat(seen), caOf(seen)) : []),
    observer: () => (instanceDiscovery?.enabled ? observerChildren(stack, idIn(legacyIdHolder(seen))) : []),
    smtp: () => (smtp?.enabled ? smtpOf(seen) : []),
  };
  return children[stage]();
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
      seen
        .list({ ...source, labels: selectorOf(seen.stack, stage) })
        .filter((object) => !isCopy(object))
        .map((object) => ({ ...source, name: object.metadata.name, object })),
    );
}
