import { ABSENT, FORBIDDEN, UNSERVED, objectKey } from '../../src/api/fingerprint.ts';
import { describe, pathOf, type Name } from '../../src/api/resource.ts';
import { recordOf } from '../../src/api/record.ts';
import { reportedBy, type Found, type Reported } from './objects.ts';
import { labelOfType } from './targets.ts';

export interface Input extends Name {
  key: string;
  /** With its group. */
  type: string;
  kind: string;
  /** Why the pass did not find it. */
  lack?: string;
}

export interface Item extends Name, Omit<Reported, 'state'> {
  /** `Kind.group/namespace/name`. */
  id: string;
  kind: string;
  state: Reported['state'] | 'Missing';
  deleting?: true;
  /** The step that is running now. */
  step?: string;
  /** IDs of the items that its last pass read. */
  dependsOn: string[];
  /** Those of them that hold it up. */
  waitsFor: string[];
}

const LACKS = new Map([
  [ABSENT, 'NotFound'],
  [UNSERVED, 'CrdMissing'],
  [FORBIDDEN, 'Forbidden'],
]);

/** The objects that the last pass read by name. Lists are left out: they mostly find dependants. */
export function inputsOf({ object }: Found): Input[] {
  return Object.entries(recordOf(object)?.inputs ?? {}).flatMap(([key, version]) => {
    const [, type, kind = '', namespace, name = ''] =
      /^((\w+)[\w.-]*)\/(?:([\w-]+)\/)?([\w.:-]+)$/.exec(key) ?? [];
    return type ? [{ key, type, kind, namespace, name, lack: LACKS.get(version) }] : [];
  });
}

/** An item for each object, and for each missing thing that one of them waits for. */
export function itemsOf(objects: Found[]): Item[] {
  const items = new Map<string, Item>();
  const pairs = objects.map((found): [Found, Item] => {
    const { name, namespace, deletionTimestamp } = found.object.metadata;
    const id = objectKey(found.kind, { name, namespace });
    const deleting = deletionTimestamp ? true : undefined;
    const facts = { id, kind: found.kind.kind, namespace, name, ...reportedBy(found), deleting } as const;
    const item = { ...facts, dependsOn: [], waitsFor: [] };
    items.set(id, item);
    return [found, item];
  });

  for (const [found, item] of pairs) {
    const { awaits } = recordOf(found.object) ?? {};
    for (const { key, kind, namespace, name, lack } of inputsOf(found)) {
      // A pass also looks for things that it can do without.
      const named = key === awaits;
      if (lack && item.state === 'Waiting' && named && !items.has(key)) {
        const missing = { id: key, kind, namespace, name, reason: lack, message: '' };
        items.set(key, { ...missing, state: 'Missing', dependsOn: [], waitsFor: [] });
      }
      const input = items.get(key);
      if (!input || input === item || (input.state === 'Missing' && !named)) continue;
      item.dependsOn.push(key);
      if (item.state === 'Waiting' && input.state !== 'Ready') item.waitsFor.push(key);
    }
  }
  return [...items.values()];
}

const kindLabelOf = ({ id }: Item): string => labelOfType(id.replace(/\/.*/, ''));

export interface Branch {
  item: Item;
  /** The tree's lines, then the item's name. */
  label: string;
  /** It stands further up already, with what it depends on. */
  repeated: boolean;
}

/** Each item above what it depends on. Names in the `home` namespace are written without it. */
export function branchesOf(items: Item[], home?: string): Branch[] {
  const byId = new Map(items.map((item) => [item.id, item]));
  const shown = new Set<Item>();
  const branches: Branch[] = [];

  function grow(item: Item, above: Item[], stem: string, indent: string): void {
    const repeated = shown.has(item);
    shown.add(item);
    const name = describe({ kind: kindLabelOf(item) }, item.namespace === home ? { name: item.name } : item);
    branches.push({ item, label: stem + name, repeated });
    if (repeated) return;
    const inputs = item.dependsOn
      .flatMap((id) => byId.get(id) ?? [])
      .filter((input) => !above.includes(input));
    inputs.forEach((input, at) => {
      const [fork, rest] = at === inputs.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      grow(input, [...above, item], indent + fork, indent + rest);
    });
  }

  const needed = new Set(items.flatMap(({ dependsOn }) => dependsOn));
  const order = (item: Item): string => pathOf({ namespace: item.namespace, name: kindLabelOf(item) });
  const tops = items.filter(({ id }) => !needed.has(id)).sort((a, b) => order(a).localeCompare(order(b)));
  // Objects that read each other have no top.
  for (const item of [...tops, ...items]) if (!shown.has(item)) grow(item, [], '', '');
  return branches;
}
