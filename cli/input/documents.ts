import {
  Composer,
  Lexer,
  LineCounter,
  Parser,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type CST,
  type Document,
  type ParsedNode,
  type Scalar,
  type ScalarTag,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { isMap as isObject } from '../../src/plan/status.ts';
import { LIMITS, Unreadable } from './files.ts';

export type Path = (string | number)[];

export interface Flaw {
  path: Path;
  /** Never repeats the value, which may be a secret. */
  message: string;
}

export interface Parsed {
  /** An integer too large for a number is a bigint, so that it is never rounded. */
  value: unknown;
  /** The line of the field, or of the nearest one above it that was written. */
  lineOf(path: Path): number;
}

const scalarTag = (name: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${name}`,
  default: true,
  test,
  resolve,
});

/** Where Kubernetes' YAML differs from YAML 1.2. */
const KUBERNETES_TAGS = [
  scalarTag('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalarTag('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalarTag('int', /^0[0-7]+$/, (text) => BigInt(`0o${text}`)),
  scalarTag('int', /^-?[1-9]\d*(_\d+)+$/, (text) => BigInt(text.replaceAll('_', ''))),
];

// The library's own words for these quote the file, which may hold a secret.
const WITHOUT_QUOTING: Partial<Record<YAMLError['code'], string>> = {
  UNEXPECTED_TOKEN: 'unexpected text. Check the indentation and the quotes',
  BAD_DQ_ESCAPE: 'unknown escape after a backslash. Use single quotes',
  TAG_RESOLVE_FAILED: 'unknown tag. Quote a value that starts with "!"',
};

const tooDeep = (line: number): Unreadable =>
  new Unreadable(`is nested deeper than ${LIMITS.depth} levels.`, line);

/** Fed piece by piece, so that an endless document is refused before it is built. */
function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  const line = (): number => lines.linePos(parser.offset).line;
  let lexemes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
      if (token.type === 'document') lexemes = 0;
    }
    if (parser.stack.length > LIMITS.depth + 2) throw tooDeep(line());
    if (++lexemes > LIMITS.tokens)
      throw new Unreadable(
        `has a document of more than ${LIMITS.tokens.toLocaleString('en')} tokens. Split it.`,
        line(),
      );
  }
  yield* parser.end();
}

/** Turns nodes into values. The library's conversion keeps no lines, and is slow on many keys or aliases. */
class Reader {
  private readonly anchors = new Map<string, ParsedNode>();
  private readonly targets = new WeakMap<ParsedNode, ParsedNode | undefined>();
  private readonly seen = new WeakSet<ParsedNode>();
  private readonly fieldLines = new WeakMap<object, Map<string, number>>();
  private values = 0;
  private characters = 0;

  constructor(private readonly lines: LineCounter) {}

  read({ contents }: Document.Parsed): Parsed {
    this.anchors.clear();
    const value = this.valueOf(contents, 0);
    const lineOf = (path: Path): number => {
      let [line, at] = [contents ? this.lineOf(contents) : 1, value];
      for (const key of path) {
        if (typeof at !== 'object' || at === null) break;
        line = this.fieldLines.get(at)?.get(String(key)) ?? line;
        at = (at as Record<string, unknown>)[key];
      }
      return line;
    };
    return { value, lineOf };
  }

  private lineOf(node: ParsedNode): number {
    return this.lines.linePos(node.range[0]).line;
  }

  private valueOf(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (depth > LIMITS.depth) throw tooDeep(this.lineOf(node));
    if (++this.values > LIMITS.values) {
      const limit = LIMITS.values.toLocaleString('en');
      throw new Unreadable(`holds more than ${limit} values, with aliases expanded.`, this.lineOf(node));
    }
    if (isScalar(node)) this.characters += node.source.length;
    if (this.characters > LIMITS.fileMiB * 2 ** 20)
      throw new Unreadable(`is larger than ${LIMITS.fileMiB} MiB, with aliases expanded.`, this.lineOf(node));
    if (isAlias(node)) {
      if (!this.targets.has(node)) this.targets.set(node, this.anchors.get(node.source));
      const target = this.targets.get(node);
      if (target) return this.valueOf(target, depth + 1);
      throw new Unreadable('an alias has no anchor. Quote a value that starts with "*".', this.lineOf(node));
    }
    if (node.anchor && !this.seen.has(node)) {
      this.seen.add(node);
      this.anchors.set(node.anchor, node);
    }
    if (isMap(node)) return this.objectOf(node, depth);
    if (!isSeq(node)) return scalarOf(node);
    const list = node.items.map((item) => this.valueOf(item, depth + 1));
    this.fieldLines.set(list, new Map(node.items.map((item, at) => [String(at), this.lineOf(item)])));
    return list;
  }

  private objectOf(node: YAMLMap.Parsed, depth: number): object {
    const fields = new Map<string, unknown>();
    const lines = new Map<string, number>();
    const written = new Set<string>();
    for (const { key, value } of node.items) {
      const [name, line] = [String(isScalar(key) ? key.value : ''), this.lineOf(key)];
      const found = this.valueOf(value, depth + 1);
      if (name === '<<') {
        const merged = [found].flat().flatMap((source) => this.entriesOf(source, line));
        // Of several maps, the first one wins.
        for (const [field, inherited, from] of merged.filter(([field]) => !fields.has(field)).reverse()) {
          fields.set(field, inherited);
          lines.set(field, from);
        }
        continue;
      }
      if (written.has(name))
        throw new Unreadable(`"${name}" is given twice. Remove one, or put --- between two objects.`, line);
      written.add(name);
      fields.set(name, found);
      lines.set(name, line);
    }
    const object = Object.fromEntries(fields);
    this.fieldLines.set(object, lines);
    return object;
  }

  private entriesOf(source: unknown, line: number): [string, unknown, number][] {
    if (!isObject(source)) throw new Unreadable('"<<" merges only maps.', line);
    const lines = this.fieldLines.get(source);
    return Object.entries(source).map(([name, value]) => [name, value, lines?.get(name) ?? line]);
  }
}

function scalarOf({ value }: Scalar.Parsed): unknown {
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** The documents of a YAML or JSON text as kubectl would read them, without the empty ones. */
export function* documentsOf(text: string): Generator<Parsed> {
  const lines = new LineCounter();
  const reader = new Reader(lines);
  const composer = new Composer({
    customTags: (tags) => [...KUBERNETES_TAGS, ...tags],
    intAsBigInt: true,
    resolveKnownTags: false,
    stringKeys: true,
    uniqueKeys: false,
  });
  for (const document of composer.compose(tokensOf(text, lines), true, text.length)) {
    const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code in WITHOUT_QUOTING)];
    if (error) {
      const cause = WITHOUT_QUOTING[error.code] ?? error.message;
      throw new Unreadable(`is not valid YAML: ${cause}.`, lines.linePos(error.pos[0]).line);
    }
    const parsed = reader.read(document);
    if (parsed.value !== null) yield parsed;
  }
}
