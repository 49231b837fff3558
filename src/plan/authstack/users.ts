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
  providerConfigOf,
} from '../../api/provider/kinds.ts';
import { describe, pathOf, type KubeObject, type Resource } from '../../api/resource.ts';
import { spreadLeftMs } from '../held-secrets.ts';
import { ifServed, onTarget, type Located, type Observation } from './observation.ts';
import { ownershipIn } from './ownership.ts';
import { builtConfigsIn } from './provider-configs.ts';
import { checkServes } from './serving.ts';
import { smtpPlaceOf } from './smtp.ts';
import { existingIn } from './stages.ts';

const CLEANUP_MS = 60_000;

/** The ProviderConfigs that are known to reach this stack's Zitadel. */
function providerConfigsOf({ stack, remote }: Observation): Located[] {
  const ref = stack.spec.instanceDiscovery?.providerConfigRef;
  const { namespace } = smtpPlaceOf(stack, remote);
  const mail = { kind: PROVIDER_CONFIG, name: { name: `${stack.name}-smtp`, namespace } };
  const configs = ref ? [providerConfigOf(ref, stack.home), mail] : [mail];
  return configs.map(({ kind, name }) => ({ type: kind, ...name }));
}

/** What is deleted together with the stack gets a while to clean up in Zitadel, if that still serves. */
export function awaitUsers(seen: Observation): void {
  const { deletionTimestamp = '' } = seen.object.metadata;
  const cleanupLeftMs = Date.parse(deletionTimestamp) + CLEANUP_MS - seen.now;
  if (!(cleanupLeftMs > 0)) return;
  const users = providerConfigsOf(seen).flatMap(({ namespace, name }) => {
    const query = { namespace, where: { providerConfig: pathOf({ namespace, name }) }, membersOnly: true };
    return [TRUSTED_DOMAIN, SMTP_CONFIG].flatMap((type) =>
      seen.list({ type, ...query }).map(({ metadata }) => ({ type, metadata })),
    );
  });
  const leaving = users.find(({ metadata }) => metadata.deletionTimestamp);
  const leftMs = leaving ? cleanupLeftMs : spreadLeftMs(deletionTimestamp, seen.now);
  if (users.length === 0 || !(leftMs > 0)) return;
  // A Zitadel that cannot be looked at may well serve.
  if (problemIn(tried(() => checkServes(seen)))?.reason === 'ReleaseNotReady') return;
  const message = leaving
    ? `Zitadel stays for up to a minute, while ${describe(leaving.type, leaving.metadata)} cleans up.`
    : 'Zitadel stays for a few seconds, in case its users are deleted too.';
  throw wait('InUse', message, leftMs);
}

/** Those whose users may give up on a clean-up that can no longer happen. That goes for one given up earlier too. */
export function configsToRelease(seen: Observation): Located[] {
  const named = ownershipIn(seen).release ? providerConfigsOf(seen) : [];
  return [...builtConfigsIn(seen), ...named].filter((config) => {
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
