// Who else still needs a stack's Zitadel or its namespace, when the stack is deleted.
import {
  AUTH_STACK,
  CNPG_CLUSTER,
  PSQL_CLUSTER,
  RELEASE_LABEL,
  STACK_LABEL,
  VOLUME_CLAIM,
} from '../../api/authstack/kinds.ts';
import { CONFIG_MAP, POD, SECRET } from '../../api/builtin.ts';
import { problemIn, tried, wait } from '../../api/problem.ts';
import {
  PROVIDER_CONFIG,
  SERVER_REMOVED,
  SMTP_CONFIG,
  TRUSTED_DOMAIN,
  configPathOf,
  configRefTo,
  providerConfigOf,
} from '../../api/provider/kinds.ts';
import type { ManagedObject } from '../../api/provider/managed-kind.ts';
import { describe, pathOf, type KubeObject, type Resource } from '../../api/resource.ts';
import { spreadLeftMs } from '../held-secrets.ts';
import { hasToCleanUp } from '../provider/managed/removal.ts';
import { ifServed, onTarget, type Located, type Observation } from './observation.ts';
import { ownershipIn } from './ownership.ts';
import { builtConfigsIn } from './provider-configs.ts';
import { checkServes } from './serving.ts';
import { smtpPlaceOf } from './smtp.ts';
import { existingIn } from './stages.ts';

const CLEANUP_MS = 120_000;
/** Managed resources are many, and may be another controller's, so they are not watched. */
const MANAGED_POLL_MS = 2000;

/** The ProviderConfigs that are known to reach this stack's Zitadel. */
function providerConfigsOf({ stack, remote }: Observation): Located[] {
  const ref = stack.spec.instanceDiscovery?.providerConfigRef;
  const { namespace } = smtpPlaceOf(stack, remote);
  const mail = { kind: PROVIDER_CONFIG, name: { name: `${stack.name}-smtp`, namespace } };
  const configs = ref ? [providerConfigOf(ref, stack.home), mail] : [mail];
  return configs.map(({ kind, name }) => ({ type: kind, ...name }));
}

/** The ProviderConfig that served it. Crossplane's provider keeps no record of that. */
const servedThrough = (one: ManagedObject): string =>
  one.status?.zitadel?.providerConfig ?? configPathOf(one);

/** Whether no other Zitadel can be meant by this address. One that a gateway shares among stacks is not. */
function isOwnAddress({ stack, remote }: Observation, url = ''): boolean {
  const host = URL.canParse(url) ? new URL(url).hostname : '';
  const service = `${stack.release}.${stack.namespace}.svc`;
  return host === stack.spec.domain || (!remote && [service, `${service}.cluster.local`].includes(host));
}

/** The managed resources with something to remove in this stack's Zitadel, through any ProviderConfig. */
function managedIn(seen: Observation): ManagedObject[] {
  const named = providerConfigsOf(seen).map(pathOf);
  const isKnown = (one: ManagedObject): boolean =>
    named.includes(servedThrough(one)) || isOwnAddress(seen, one.status?.zitadel?.url);
  // A copy of the database has the same instance ID, at another address.
  const serverOf = ({ status }: ManagedObject): string | undefined =>
    status?.zitadel && `${status.zitadel.instanceId} ${status.zitadel.url}`;
  const all = seen.managed();
  const servers = new Set(all.filter(isKnown).flatMap((one) => serverOf(one) ?? []));
  return all.filter((one) => hasToCleanUp(one) && (isKnown(one) || servers.has(serverOf(one) ?? '')));
}

/** What is deleted together with the stack gets a while to clean up in Zitadel, if that still serves. */
export function awaitUsers(seen: Observation): void {
  const { deletionTimestamp = '' } = seen.object.metadata;
  const cleanupLeftMs = Date.parse(deletionTimestamp) + CLEANUP_MS - seen.now;
  if (!(cleanupLeftMs > 0)) return;
  const watched = providerConfigsOf(seen).flatMap(({ namespace, name }) => {
    const query = { namespace, where: { providerConfig: pathOf({ namespace, name }) }, membersOnly: true };
    return [TRUSTED_DOMAIN, SMTP_CONFIG].flatMap((type) => seen.list({ type, ...query }));
  });
  const managed = managedIn(seen);
  const users = [...watched, ...managed];
  const leaving = users.find(({ metadata }) => metadata.deletionTimestamp);
  const leftMs = leaving ? cleanupLeftMs : spreadLeftMs(deletionTimestamp, seen.now);
  if (users.length === 0 || !(leftMs > 0)) return;
  // A Zitadel that cannot be looked at may well serve.
  if (problemIn(tried(() => checkServes(seen)))?.reason === 'ReleaseNotReady') return;
  const message = leaving
    ? `Zitadel stays for up to two minutes, while ${describe(leaving, leaving.metadata)} cleans up.`
    : 'Zitadel stays for a few seconds, in case its users are deleted too.';
  throw wait('InUse', message, managed.length > 0 ? Math.min(leftMs, MANAGED_POLL_MS) : leftMs);
}

/** Any other ProviderConfigs, such as a team's, of which every resource is in this stack's Zitadel. */
function otherConfigsOf(seen: Observation): Located[] {
  const ours = new Set(managedIn(seen));
  const elsewhere = seen.managed().filter((one) => hasToCleanUp(one) && !ours.has(one));
  const paths = new Set([...ours].map(servedThrough));
  for (const path of [...elsewhere.map(servedThrough), ...providerConfigsOf(seen).map(pathOf)])
    paths.delete(path);
  return [...paths].map((path) => {
    const [name = '', namespace] = path.split('/').reverse();
    return { type: providerConfigOf(configRefTo({ name, namespace }), namespace).kind, name, namespace };
  });
}

/** Those whose users may give up on a clean-up that can no longer happen. That goes for one given up earlier too. */
export function configsToRelease(seen: Observation): Located[] {
  const { release } = ownershipIn(seen);
  // The others come first, since it is the users of the stack's own that lead to them.
  const [others, named] = release ? [otherConfigsOf(seen), providerConfigsOf(seen)] : [[], []];
  return [...others, ...builtConfigsIn(seen), ...named].filter((config) => {
    const { deletionTimestamp, annotations } = ifServed(() => seen.get(config))?.metadata ?? {};
    return deletionTimestamp && annotations?.[SERVER_REMOVED] !== 'true';
  });
}

/** Something in the install namespace that is not this stack's, and would go with it. */
export function namespaceTenant(seen: Observation): string | undefined {
  const { stack } = seen;
  if (!seen.remote && stack.namespace === stack.home) return 'this AuthStack';
  const staying = existingIn(seen, 'database').some(({ object }) => !object.metadata.deletionTimestamp);
  const databaseGoes = stack.spec.database.embedded !== undefined && !staying;
  const isOwn = (type: Resource, { metadata: { name, labels = {} } }: KubeObject): boolean => {
    if (type.group) return type === CNPG_CLUSTER && databaseGoes && name === `${stack.name}-pg`;
    return (
      name === 'kube-root-ca.crt' ||
      (databaseGoes && name.startsWith(`${stack.name}-pg-`)) ||
      labels[STACK_LABEL] === stack.name ||
      (labels[RELEASE_LABEL] === stack.release && labels['app.kubernetes.io/managed-by'] === 'Helm')
    );
  };
  for (const type of [AUTH_STACK, PSQL_CLUSTER, CNPG_CLUSTER, SECRET, CONFIG_MAP, POD, VOLUME_CLAIM]) {
    const all = seen.list({ type, ...onTarget(stack), quiet: true });
    const found = all.find((object) => !object.metadata.deletionTimestamp && !isOwn(type, object));
    if (found) return describe(type, found.metadata);
  }
  return undefined;
}
