import { ADMIN_PASSWORD_SECRET, PAT_PUSH, bootstrapSecretsOf, usesPat, type Stack } from './stack.ts';

const inCluster = (claim: string, cluster: string): string => `${claim} in cluster ${cluster.slice(0, 8)}`;
const inStore = ({ store }: Stack, path: string, property: string): string =>
  `the property ${property} of ${path} in ${store}`;

/** What only stacks of one namespace may share. The chart's pods can read every Secret beside them. */
export function homeClaimsOf(stack: Stack, cluster: string): string[] {
  const { namespace, inputPath } = stack;
  return [
    inCluster(`the namespace ${namespace}`, cluster),
    ...(inputPath ? ['masterkey', 'admin-password'].map((name) => inStore(stack, inputPath, name)) : []),
  ];
}

/** What the stack writes to, so that a second writer would destroy it. */
function writtenClaimsOf(stack: Stack, cluster: string): string[] {
  const { namespace, push, inputPath } = stack;
  const secrets = [...bootstrapSecretsOf(stack), ...(inputPath ? [ADMIN_PASSWORD_SECRET] : [])];
  const onTarget = [
    `the release ${namespace}/${stack.release}`,
    ...secrets.map((name) => `the Secret ${namespace}/${name}`),
    ...(push ? [`the PushSecret ${namespace}/${PAT_PUSH}`] : []),
  ];
  return [
    ...onTarget.map((claim) => inCluster(claim, cluster)),
    ...(push ? [inStore(stack, push.path, push.property)] : []),
  ];
}

/** What a stack keeps from others. Each reads as the end of "…already uses". */
export function claimsOf(stack: Stack, cluster: string): string[] {
  const { namespace, home, spec } = stack;
  const secrets = [
    ...(usesPat(stack) ? [stack.patSecret] : []),
    ...(stack.bootstraps ? [ADMIN_PASSWORD_SECRET] : []),
  ];
  const config = spec.providerConfig?.create ? spec.instanceDiscovery?.providerConfigRef : undefined;
  const claims = [
    ...writtenClaimsOf(stack, cluster),
    ...secrets.map((name) => inCluster(`the Secret ${namespace}/${name}`, cluster)),
    ...(config
      ? [`the ${config.kind} ${config.kind === 'ProviderConfig' ? `${home}/` : ''}${config.name}`]
      : []),
    ...homeClaimsOf(stack, cluster),
  ];
  return [...new Set(claims)];
}

/** The claims to check. A record that names no namespace lists only what is written, and the rest is in use already. */
export function newClaimsOf(stack: Stack, cluster: string, held: string[] = []): string[] {
  const isNew = (claim: string): boolean => !held.includes(claim);
  const claims = claimsOf(stack, cluster).filter(isNew);
  const written = writtenClaimsOf(stack, cluster).filter(isNew);
  const listsAll = held.some((claim) => claim.startsWith('the namespace '));
  return listsAll || written.length > 0 ? claims : [];
}
