import { UsageError } from '../../worker/settings.ts';
import type { Kind } from '../../src/api/kind.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import type { SystemRef } from '../../src/api/nats/shared-schema.ts';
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

function shortestName(kind: Kind): string {
  const namesakes = KINDS.filter(
    (other) => other !== kind && other.kind.toLowerCase() === kind.kind.toLowerCase(),
  );
  if (namesakes.length === 0) return kind.kind;
  const isOwn = (start: string): boolean => !namesakes.some(({ group }) => startsOf(group).includes(start));
  return `${kind.kind}.${startsOf(kind.group).find(isOwn) ?? kind.group}`;
}

const LABELS = new Map(KINDS.map((kind) => [typeOf(kind), shortestName(kind)]));

/** A kind as output names it, and as commands take it: with as much of its group as tells it from its namesakes. */
export const labelOfType = (type: string): string => LABELS.get(type) ?? type.replace(/\..*/, '');
export const labelOf = (kind: Resource): string => labelOfType(typeOf(kind));

/** By any name that kubectl knows it by. Several kinds may share one. */
export function kindsNamed(typed: string): Kind[] {
  const kinds = KINDS.filter((known) => spellingsOf(known).includes(typed.toLowerCase()));
  if (kinds.length > 0) return kinds;
  const [bare = ''] = typed.toLowerCase().split('.');
  const meant =
    KINDS.filter((known) => spellingsOf(known).includes(bare))
      .map(labelOf)
      .join(' or ') || nearest(bare, [...new Set(KINDS.map(({ kind }) => kind))]);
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
  const choices = meant.map(({ kind, name }) => `${labelOf(kind).toLowerCase()}/${name.name}`);
  throw new UsageError(`Several kinds have an object of that name. Write ${choices.join(' or ')}.`);
}

/** A NATS system, from `[NAMESPACE/]NAME` and `KIND[.GROUP]`. */
export function systemRefOf(flag: string, path: string, type?: string): SystemRef {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new UsageError(`${flag}: "${path}" is not NAME or NAMESPACE/NAME.`);
  const [kind, ...group] = type?.split('.') ?? [];
  return { apiGroup: group.join('.') || undefined, kind, namespace, name };
}
