import { UsageError } from '../../worker/settings.ts';
import type { Kind } from '../../src/api/kind.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import type { SystemRef } from '../../src/api/nats/shared-schema.ts';
import { MANAGED_KINDS } from '../../src/api/provider/objects/index.ts';
import { typeOf, type Name, type Resource } from '../../src/api/resource.ts';
import { objectName } from '../../src/api/schema.ts';
import { nearest } from '../input/spelling.ts';

export const KINDS: Kind[] = MODULES.flatMap(kindsOf);

export interface Target {
  kind: Kind;
  name: Name;
}

const SHORT_NAMES = new Map(
  MODULES.flatMap(({ definitions }) => definitions).map(({ kind, shortNames = [] }) => [kind, shortNames]),
);

/** `project`, `project.zitadel` and so on, up to the whole group. */
const startsOf = (group: string): string[] =>
  group.split('.').map((_, at, words) => words.slice(0, at + 1).join('.'));

function spellingsOf(kind: Kind): string[] {
  const names = [kind.kind.toLowerCase(), kind.plural, ...(SHORT_NAMES.get(kind) ?? [])];
  const groups = [...startsOf(kind.group), `${kind.version}.${kind.group}`];
  return names.flatMap((name) => [name, ...groups.map((group) => `${name}.${group}`)]);
}

const BY_SPELLING = new Map<string, Kind[]>();
for (const kind of KINDS)
  for (const spelling of new Set(spellingsOf(kind)))
    BY_SPELLING.set(spelling, [...(BY_SPELLING.get(spelling) ?? []), kind]);

const namedBy = (typed: string): Kind[] => BY_SPELLING.get(typed.toLowerCase()) ?? [];

/** What a user can type for this kind and no other. */
export function ownNameOf(kind: Kind): string {
  if (namedBy(kind.kind).length === 1) return kind.kind;
  return MANAGED_KINDS.find((row) => row === kind)?.key ?? typeOf(kind);
}

const LABELS = new Map(MANAGED_KINDS.map((kind) => [typeOf(kind), ownNameOf(kind)]));

/** A kind as output names it. Of namesakes, the managed kinds have the first word of their group: `Project.project`. */
export const labelOfType = (type: string): string => LABELS.get(type) ?? type.replace(/\..*/, '');
export const labelOf = (kind: Resource): string => labelOfType(typeOf(kind));

/** By any name that kubectl knows it by. Several kinds may share one. */
export function kindsNamed(typed: string): Kind[] {
  const kinds = namedBy(typed);
  if (kinds.length > 0) return kinds;
  const [bare = ''] = typed.toLowerCase().split('.');
  const meant =
    namedBy(bare).map(ownNameOf).join(' or ') || nearest(bare, [...new Set(KINDS.map(({ kind }) => kind))]);
  const advice = meant
    ? `Did you mean ${meant}?`
    : 'See its kinds with: kubectl api-resources --categories authloom';
  throw new UsageError(`Authloom serves no kind "${typed}". ${advice}`);
}

/** `KIND/NAME...` or `KIND NAME...`. For each name, the objects that it could mean. */
export function targetsOf(words: string[], namespace: string): Target[][] {
  const [first = '', ...rest] = words;
  const paths = first.includes('/') || rest.length === 0 ? words : rest.map((name) => `${first}/${name}`);
  return paths.map((path) => {
    const [typed = '', name, ...extra] = path.split('/');
    if (!name || extra.length > 0 || !objectName.safeParse(name).success)
      throw new UsageError(
        `"${path}" is not KIND/NAME, such as authstack/identity. The namespace goes in -n.`,
      );
    return kindsNamed(typed).map((kind) => ({
      kind,
      name: { name, namespace: kind.namespaced ? namespace : undefined },
    }));
  });
}

/** Undefined if there is none. */
export function onlyOne<T extends Target>(meant: T[]): T | undefined {
  if (meant.length <= 1) return meant[0];
  const choices = meant.map(({ kind, name }) => `${ownNameOf(kind).toLowerCase()}/${name.name}`);
  throw new UsageError(`Several kinds have an object of that name. Write ${choices.join(' or ')}.`);
}

/** A NATS system, from `[NAMESPACE/]NAME` and `KIND[.GROUP]`. */
export function systemRefOf(flag: string, path: string, type?: string): SystemRef {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new UsageError(`${flag}: "${path}" is not NAME or NAMESPACE/NAME.`);
  const [kind, ...group] = type?.split('.') ?? [];
  return { apiGroup: group.join('.') || undefined, kind, namespace, name };
}
