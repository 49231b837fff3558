// Helm keeps each revision in a Secret. Reading them needs no process, and Helm has no verb to unlock one.
import { gunzipSync, gzipSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { parseAllDocuments } from 'yaml';
import { isPending, type Revision } from '../../api/authstack/release.ts';
import { SECRET, type Secret } from '../../api/builtin.ts';
import { stall } from '../../api/problem.ts';
import { describe, type Manifest } from '../../api/resource.ts';
import { untracked } from '../kube/tracking.ts';
import { upgradeFailureIn } from './failures.ts';
import type { Release } from './helm.ts';

interface HelmRecord {
  version: number;
  info: { status: string; last_deployed: string; description?: string };
  chart: { metadata: Revision['chart'] };
  config?: Revision['values'] | null;
  manifest?: string;
  hooks?: { kind: string; name: string; manifest: string; last_run?: { phase?: string } }[];
}

const base64 = (data: Buffer): Buffer => Buffer.from(data.toString('base64'));
const unbase64 = (text: string | Buffer): Buffer => Buffer.from(text.toString(), 'base64');

function decode(secret: Secret): HelmRecord {
  try {
    return JSON.parse(gunzipSync(unbase64(unbase64(secret.data?.release ?? ''))).toString()) as HelmRecord;
  } catch {
    throw stall(
      'ReleaseUnreadable',
      `${describe(SECRET, secret.metadata)} is no record of a Helm release. Restore it, or delete it.`,
    );
  }
}

function revisionOf(secret: Secret): Revision {
  const { version, info, chart, config, manifest = '', hooks = [] } = decode(secret);
  return {
    number: version,
    status: info.status,
    startedAt: info.last_deployed,
    labels: secret.metadata.labels ?? {},
    failure: upgradeFailureIn(info.description),
    chart: chart.metadata,
    values: config ?? {},
    manifest,
    hooks: hooks.map(({ last_run, ...hook }) => ({ ...hook, started: Boolean(last_run?.phase) })),
  };
}

/** Oldest first. They wake nobody: each run of Helm would otherwise cut its own backoff short. */
export async function revisionsOf({ kube, name, namespace }: Release): Promise<Revision[]> {
  const secrets = await untracked(() =>
    kube.list<Secret>(SECRET, { namespace, labels: { owner: 'helm', name } }),
  );
  return secrets.map(revisionOf).sort((a, b) => a.number - b.number);
}

/** Only for a revision whose Helm is known to be gone. */
export async function markFailed({ kube, name, namespace }: Release, revision: number): Promise<void> {
  const where = { name: `sh.helm.release.v1.${name}.v${revision}`, namespace };
  const secret = await kube.get<Secret>(SECRET, where);
  const record = secret && decode(secret);
  if (!secret || !record || !isPending(record.info)) return;
  record.info = { ...record.info, status: 'failed', description: `Abandoned while ${record.info.status}` };
  await kube.patch(SECRET, secret.metadata, {
    metadata: { resourceVersion: secret.metadata.resourceVersion, labels: { status: 'failed' } },
    data: { release: base64(base64(gzipSync(JSON.stringify(record)))).toString() },
  });
}

// Every pass asks for the same few, and YAML is slow to parse.
const parsed = new LRUCache<string, Manifest[]>({
  maxSize: 4_000_000,
  sizeCalculation: (_objects, text) => text.length + 1,
  memoMethod: (text) =>
    parseAllDocuments(text, { version: '1.1', uniqueKeys: false, logLevel: 'silent' })
      .map((document) => document.toJS() as Manifest | null)
      .flatMap((object) => (object?.kind === 'List' ? (object.items as Manifest[]) : object))
      .filter((object): object is Manifest => Boolean(object?.metadata)),
});

/** Callers share the objects, and so must not change them. */
export const objectsIn = (manifests: string): Manifest[] => parsed.memo(manifests);
