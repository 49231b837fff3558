import { SECRET, type Secret } from '../../../src/api/builtin.ts';
import { describe } from '../../../src/api/resource.ts';
import type { Kube } from '../../../src/clients/kube/kube.ts';
import { PUSH_SECRET } from '../kinds.ts';
import type { Entry, FileStore } from '../store.ts';
import type { Synced, Syncer } from './controller.ts';
import { requireStore, type StoreRef } from './stores.ts';
import { mapValues, parseEntry } from './values.ts';

interface Match {
  secretKey?: string;
  remoteRef: { remoteKey: string; property?: string };
}

type PushSecret = Synced<{
  secretStoreRefs: StoreRef[];
  selector: { secret?: { name?: string } };
  updatePolicy: 'Replace' | 'IfNotExists';
  data?: { match: Match }[];
}>;

function push(store: FileStore, source: Entry, { secretKey, remoteRef }: Match, keepExisting: boolean): void {
  const { remoteKey, property } = remoteRef;
  const value = secretKey ? source[secretKey] : JSON.stringify(source);
  if (value === undefined) throw new Error(`The source Secret has no key ${secretKey}.`);
  const stored = store.load(remoteKey);
  if (keepExisting && stored && (!property || property in stored.entry)) return;
  if (stored && !stored.pushed) throw new Error(`The entry ${remoteKey} is not managed by external-secrets.`);
  const entry = property ? { ...stored?.entry, [property]: value } : parseEntry(value);
  store.save(remoteKey, { entry, pushed: true });
}

export const pushSecretSyncer = (kube: Kube, store: FileStore): Syncer<PushSecret> => ({
  type: PUSH_SECRET,
  reasons: { synced: 'Synced', failed: 'Errored' },
  async sync({ metadata, spec }) {
    const name = { namespace: metadata.namespace, name: spec.selector.secret?.name ?? '' };
    const secret = await kube.get<Secret>(SECRET, name);
    if (!secret) throw new Error(`${describe(SECRET, name)} does not exist.`);
    for (const ref of spec.secretStoreRefs) await requireStore(kube, ref);
    const source = mapValues(secret.data, (value) => Buffer.from(value, 'base64').toString());
    for (const { match } of spec.data ?? []) push(store, source, match, spec.updatePolicy === 'IfNotExists');
  },
});
