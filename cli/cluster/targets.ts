import { UsageError } from '../../worker/settings.ts';
import type { Kind } from '../../src/api/kind.ts';
import { kindsOf } from '../../src/api/module.ts';
import { MODULES } from '../../src/api/modules.ts';
import { typeOf, type Name } from '../../src/api/resource.ts';
import { objectName } from '../../src/api/schema.ts';
import { nearest } from '../input/spelling.ts';

export const KINDS: Kind[] = MODULES.flatMap(kindsOf);

export interface Target {
  kind: Kind;
  name: Name;
}

function spellingsOf(kind: Kind): string[] {
  const definition = MODULES.flatMap(({ definitions }) => definitions).find((known) => known.kind === kind);
  const names = [kind.kind.toLowerCase(), kind.plural, ...(definition?.shortNames ?? [])];
  return names.flatMap((name) => [name, `${name}.${kind.group}`, `${name}.${kind.version}.${kind.group}`]);
}

/** By any name that kubectl knows it by. */
export function kindNamed(typed: string): Kind {
  const [kind, other] = KINDS.filter((known) => spellingsOf(known).includes(typed.toLowerCase()));
  if (kind && other)
    throw new UsageError(`"${typed}" is ambiguous. Write ${typeOf(kind)} or ${typeOf(other)}.`);
  if (kind) return kind;
  const names = KINDS.map((known) => known.kind);
  const meant = nearest(typed, names);
  const advice = meant ? `Did you mean ${meant}?` : `It serves ${names.join(', ')}.`;
  throw new UsageError(`Authloom serves no kind "${typed}". ${advice}`);
}

/** `KIND/NAME...` or `KIND NAME...`. */
export function targetsOf(words: string[], namespace: string): Target[] {
  const [first = '', ...rest] = words;
  const paths = first.includes('/') || rest.length === 0 ? words : rest.map((name) => `${first}/${name}`);
  return paths.map((path) => {
    const [typed = '', name, ...extra] = path.split('/');
    if (!name || extra.length > 0 || !objectName.safeParse(name).success)
      throw new UsageError(
        `"${path}" is not KIND/NAME, such as authstack/identity. The namespace goes in -n.`,
      );
    const kind = kindNamed(typed);
    return { kind, name: { name, namespace: kind.namespaced ? namespace : undefined } };
  });
}
