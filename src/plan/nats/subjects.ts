const MOST_PARTS = 32;

export const tokensOf = (subject = ''): string[] => subject.split('.');

export function subjectFault(subject: string | undefined): string | undefined {
  if (!subject) return 'a subject is empty';
  const tokens = tokensOf(subject);
  if (tokens.length > MOST_PARTS) return `the subject "${subject}" has more than ${MOST_PARTS} parts`;
  if (/\s/.test(subject)) return `the subject "${subject}" has white space`;
  if (tokens.includes('')) return `the subject "${subject}" has an empty part`;
  if (tokens.slice(0, -1).includes('>')) return `the subject "${subject}" has a > before its end`;
  return undefined;
}

/** Values by subject, so that a search follows its subject's parts and not the number of values. */
export class SubjectTree<T> {
  private readonly next = new Map<string, SubjectTree<T>>();
  private value?: T;
  /** Any one of the values with a longer subject. */
  private below?: T;

  constructor(values: T[] = [], placeOf?: (value: T) => string[]) {
    for (const value of values) this.add(placeOf?.(value), value);
  }

  add(tokens: string[] | undefined, value: T, at = 0): void {
    if (!tokens) return;
    const token = tokens[at];
    if (token === undefined) return void (this.value ??= value);
    const node = this.next.get(token) ?? new SubjectTree<T>();
    this.next.set(token, node);
    this.below ??= value;
    node.add(tokens, value, at + 1);
  }

  /** A value whose subject matches all that this one does. */
  containing(tokens: string[], at = 0): T | undefined {
    const token = tokens[at];
    if (token === undefined) return this.value;
    const via = (part: string): T | undefined => this.next.get(part)?.containing(tokens, at + 1);
    return (
      this.next.get('>')?.value ??
      (token === '>' ? undefined : (via(token) ?? (token === '*' ? undefined : via('*'))))
    );
  }

  overlapping(tokens: string[]): T | undefined {
    return this.containing(tokens) ?? this.within(tokens, 0);
  }

  private within(tokens: string[], at: number): T | undefined {
    const token = tokens[at];
    if (token === undefined) return this.value;
    if (token === '>') return this.below;
    if (token !== '*') return this.next.get(token)?.within(tokens, at + 1);
    for (const [part, node] of this.next) {
      const found = part === '>' ? undefined : node.within(tokens, at + 1);
      if (found) return found;
    }
    return undefined;
  }
}
