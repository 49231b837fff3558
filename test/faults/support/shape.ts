/** IDs, times and digests differ from run to run. All of them have a digit, so each word with one is masked. */
const masked = (text: string) => withoutIds(text).replace(/[\w+=]*\d[\w+=]*/g, '#');

/** Numbers count passes and revisions, so of them only their presence is kept. */
function outline(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(outline);
  if (typeof value === 'boolean') return value;
  if (typeof value === 'string') return masked(value);
  if (!value || typeof value !== 'object') return typeof value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [withoutIds(key), outline(inner)]));
}

const withoutIds = (text: string) =>
  text
    .replace(/\b[A-Z2-7]{56}\b/g, 'KEY')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'UID')
    .replace(/\b[0-9a-f]{12}\b/g, 'DIGEST')
    .replace(/(-ac-\w+)-[0-9a-f]{6}$/, '$1')
    .replace(/\brun-[0-9a-f]{6}\b/g, 'TAG');
const keysOf = (map?: object) =>
  Object.keys(map ?? {})
    .map(withoutIds)
    .sort();

/** What two runs must agree on: which objects there are, their owners, marks, conditions, status and Secret keys. */
export function shapeOf(objects: any[]) {
  return objects
    .filter(({ metadata }) => !metadata.name.startsWith('sh.helm.release.'))
    .map(({ type, metadata, data, status: { conditions = [], ...status } = {} }) => ({
      object: `${type.kind} ${withoutIds(metadata.name)}`,
      finalizers: metadata.finalizers?.map(withoutIds).sort(),
      owners: metadata.ownerReferences?.map(({ kind }: any) => kind),
      labels: outline(metadata.labels ?? {}),
      annotations: keysOf(metadata.annotations).filter((key) => key !== 'authloom.io/reconcile-at'),
      conditions: conditions.map((one: any) => `${one.type}=${one.status}/${one.reason}`),
      // A migration that makes its target asks for consent only if it is planned again before the switch.
      status: outline(type.kind === 'SystemMigration' ? { ...status, sharedUses: undefined } : status),
      keys: keysOf(data),
    }))
    .sort((a, b) => `${a.object} ${a.owners}`.localeCompare(`${b.object} ${b.owners}`));
}
