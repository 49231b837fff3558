// Reads where a NatsCluster's servers are, and how they are trusted.
import { CONFIG_MAP, SECRET, type ConfigMap } from '../../src/api/builtin.ts';
import { objectKey } from '../../src/api/fingerprint.ts';
import { beside } from '../../src/api/nats/kinds.ts';
import type { ClusterStatus, LastRead, NatsCluster } from '../../src/api/nats/system-schema.ts';
import { onlyCertificates } from '../../src/api/pem.ts';
import { problemIn, required, tried, waitFor, type Problem } from '../../src/api/problem.ts';
import { describe, pathOf } from '../../src/api/resource.ts';
import type { Kube } from '../../src/clients/kube/kube.ts';
import { requireSecret, type SecretKey } from '../../src/clients/kube/secrets.ts';
import { bareUrlOf, type TlsSettings } from '../../src/clients/nats/endpoint.ts';
import { consentTo, refusalOf, type Use } from '../../src/plan/consent.ts';
import { foreignUrlSourceOf } from '../../src/plan/nats/system.ts';

/** Room for a private chain, and not for every public authority: each pass of each Account reads the status. */
const LONGEST_KEPT = 32_768;

const PARTS = {
  url: { field: 'spec.urlFrom', reason: 'UrlMissing' },
  ca: { field: 'spec.tls.caRef', reason: 'AuthorityMissing' },
};

interface Source extends SecretKey {
  part: keyof typeof PARTS;
  kind: 'ConfigMap' | 'Secret';
}

function sourcesOf(cluster: NatsCluster): Partial<Record<Source['part'], Source>> {
  const { urlFrom, tls: { caRef } = {} } = cluster.spec;
  const { namespace } = cluster.metadata;
  return {
    url: urlFrom && { ...urlFrom, ...beside(cluster, urlFrom), part: 'url' },
    ca: caRef && { ...caRef, namespace, key: caRef.key || 'ca.crt', part: 'ca' },
  };
}

const configMapsOf = (cluster: NatsCluster): Source[] =>
  Object.values(sourcesOf(cluster)).filter((source) => source?.kind === 'ConfigMap');

const nameOf = (source: Source): string => `${pathOf(source)}/${source.key}`;

async function requireValue(kube: Kube, source: Source): Promise<string> {
  const { field, reason } = PARTS[source.part];
  if (source.kind === 'Secret') return requireSecret(kube, source, field);
  const found = (await kube.get<ConfigMap>(CONFIG_MAP, source))?.data?.[source.key];
  if (found) return found;
  const message = `${describe(CONFIG_MAP, source)} (${field}) has no value for the key "${source.key}". Add it.`;
  throw waitFor(objectKey(CONFIG_MAP, source), reason, message);
}

/** A Secret is held until clean-up is done. The worker may not write ConfigMaps, so status stands in for one that is gone. */
async function valueOrLast(kube: Kube, cluster: NatsCluster, source: Source): Promise<string> {
  const value = await tried(() => requireValue(kube, source));
  const last = cluster.status?.lastRead?.[source.part];
  const isGone = problemIn(value)?.reason === PARTS[source.part].reason;
  return isGone && last?.source === nameOf(source) ? last.value : required(value);
}

/** For status, once the server has answered. */
export async function lastReadOf(
  kube: Kube,
  cluster: NatsCluster,
): Promise<ClusterStatus['lastRead'] | null> {
  const kept: [Source['part'], LastRead][] = [];
  for (const source of configMapsOf(cluster)) {
    const text = await requireValue(kube, source);
    const value =
      source.part === 'url' ? bareUrlOf({ name: nameOf(source), url: text }) : onlyCertificates(text);
    if (value && value.length <= LONGEST_KEPT) kept.push([source.part, { source: nameOf(source), value }]);
  }
  return kept.length > 0 ? Object.fromEntries(kept) : null;
}

/** The Secret or ConfigMap that has the URL, if one does. */
export async function urlSourceOf(
  kube: Kube,
  cluster: NatsCluster,
): Promise<Pick<Use, 'type' | 'shared'> | undefined> {
  const { url: source } = sourcesOf(cluster);
  if (!source) return undefined;
  const [type, name] = [source.kind === 'Secret' ? SECRET : CONFIG_MAP, beside(cluster, source)];
  return { type, shared: (await kube.get(type, name))?.metadata ?? name };
}

/** A cluster's use of another namespace's Secret or ConfigMap, if it has one. */
export async function urlUseOf(kube: Kube, cluster: NatsCluster): Promise<Use | undefined> {
  const foreign = foreignUrlSourceOf(cluster);
  const source = foreign && (await urlSourceOf(kube, cluster));
  if (!source) return undefined;
  // An inherited use is that of one key, not of the others beside it.
  const user = foreign.reached ? cluster : { ...cluster, status: undefined };
  return { user, ...source, served: foreign.reached };
}

async function urlRefusal(kube: Kube, cluster: NatsCluster): Promise<Problem | undefined> {
  const use = await urlUseOf(kube, cluster);
  return use && consentTo(use) === 'Refused' ? refusalOf(use) : undefined;
}

/** Why the cluster may only be used to take access away, if so. */
export async function endpointRefusal(kube: Kube, cluster: NatsCluster): Promise<Problem | undefined> {
  const readAll = async (): Promise<unknown> =>
    Promise.all(configMapsOf(cluster).map((source) => requireValue(kube, source)));
  return (await urlRefusal(kube, cluster)) ?? problemIn(await tried(readAll));
}

export async function urlOf(kube: Kube, cluster: NatsCluster): Promise<string> {
  const { url: source } = sourcesOf(cluster);
  if (!source) return cluster.spec.url ?? '';
  // Revocations and clean-up must still reach a server that has been in use.
  if (!foreignUrlSourceOf(cluster)?.reached) required(await urlRefusal(kube, cluster));
  return valueOrLast(kube, cluster, source);
}

export async function tlsOf(kube: Kube, cluster: NatsCluster): Promise<TlsSettings | undefined> {
  if (!cluster.spec.tls) return undefined;
  const { clientCertSecretRef: client, handshakeFirst } = cluster.spec.tls;
  const { ca } = sourcesOf(cluster);
  const ofClient = async (key: string): Promise<string | undefined> =>
    client &&
    requireSecret(
      kube,
      { name: client.name, namespace: cluster.metadata.namespace, key },
      'spec.tls.clientCertSecretRef',
    );
  return {
    ca: ca && (await valueOrLast(kube, cluster, ca)),
    cert: await ofClient('tls.crt'),
    key: await ofClient('tls.key'),
    handshakeFirst,
  };
}
