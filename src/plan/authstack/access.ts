import { RELEASE_LABEL } from '../../api/authstack/kinds.ts';
import { SECRET, SERVICE } from '../../api/builtin.ts';
import { onlyCertificates } from '../../api/pem.ts';
import { stall, type ProblemFacts } from '../../api/problem.ts';
import { describe, type Manifest, type Name } from '../../api/resource.ts';
import { holds } from './children.ts';
import { atHome, neededValue, type Observation } from './observation.ts';
import { issuerOf, type Stack } from './stack.ts';
import { listAt, valueAt } from './values.ts';

/** A ProviderConfig's JSON, without its credential. `ca` is PEM. */
export function accessOf(stack: Stack, ca?: string): Record<string, unknown> {
  const { domain, providerConfig } = stack.spec;
  const { protocol, hostname, port } = new URL(providerConfig?.url || issuerOf(stack));
  const insecure = protocol === 'http:';
  return {
    domain: hostname,
    port: port || (insecure ? '80' : '443'),
    insecure,
    // Zitadel picks the instance by host, and the dialled one is not its domain.
    ...(providerConfig?.url && { transport_headers: { 'x-zitadel-instance-host': domain } }),
    ...(stack.skipsTlsVerify && { insecure_skip_verify_tls: true }),
    ...(ca && { ca_certificate: ca }),
  };
}

/** A stack that never has its domain dialled is reached through its release's Service. */
export function throughService(stack: Stack, objects: Manifest[], { tls = false } = {}): Stack {
  const { providerConfig, smtp } = stack.spec;
  // The admin's PAT goes there, so it must be the one that selects Zitadel's own pods.
  const pods = { [RELEASE_LABEL]: stack.release, 'app.kubernetes.io/component': 'start' };
  const service = objects.find(
    (object) => object.kind === SERVICE.kind && holds(valueAt(object, 'spec.selector'), pods),
  );
  if (!service || providerConfig?.url || providerConfig?.create || smtp?.enabled) return stack;
  const port = Number(valueAt(listAt(service, 'spec.ports')[0], 'port'));
  const url = `${tls ? 'https' : 'http'}://${service.metadata.name}.${stack.namespace}.svc:${port}`;
  return { ...stack, skipsTlsVerify: tls, spec: { ...stack.spec, providerConfig: { url } } };
}

export const CA_FIELD = 'spec.providerConfig.caSecretRef';

export function caSecretOf({ spec, home }: Stack): (Name & { key: string }) | undefined {
  const ref = spec.providerConfig?.caSecretRef;
  return ref && { name: ref.name, namespace: home, key: ref.key || 'ca.crt' };
}

export function caIn(text: string, where: Name & { key: string }): string {
  const ca = onlyCertificates(text);
  if (ca) return ca;
  const message = `${describe(SECRET, where)} has no PEM certificate under "${where.key}". Add one.`;
  throw stall('InvalidSpec', message);
}

export function caOf(seen: Observation): string | undefined {
  const ca = caSecretOf(seen.stack);
  return ca && caIn(neededValue(seen, { ...ca, purpose: CA_FIELD }, atHome(seen.stack)), ca);
}

const REMOTE_POLL_MS = { wait: 3000, stall: 30_000, retry: undefined };

/** Nothing in a remote cluster is watched, so whatever is waited for there is polled. */
export const polled = (problem: ProblemFacts): ProblemFacts => ({
  ...problem,
  pollMs: problem.pollMs ?? REMOTE_POLL_MS[problem.handling],
});
