import { stripVTControlCharacters, styleText } from 'node:util';
import { stringify, type ScalarTag } from 'yaml';
import { yamlSafeJson } from '../src/clients/json.ts';

export type Format = 'json' | 'yaml';
export type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';

const UNPRINTABLE = /[^\P{Cc}\n\t]|[\p{Cs}\u2028\u2029\ufeff\ufffe\uffff]/u;
const NUMBER_IN_GO = /^[-+]?(0[box][\da-f_]+|[\d_]*\.?[\d_]*(e[-+]?[\d_]+)?)$/i;

/** Text that the library would write as it is, and that Kubernetes would refuse or read as something else. */
const quoted: ScalarTag = {
  tag: 'tag:yaml.org,2002:str',
  default: true,
  // Of several tags for one value, the library takes one that has a test.
  test: /(?!)/,
  identify: (value) =>
    typeof value === 'string' &&
    (UNPRINTABLE.test(value) ||
      /^\s|^<<$|^=$/.test(value) ||
      (value.length < 400 && NUMBER_IN_GO.test(value))),
  resolve: (text) => text,
  stringify: ({ value }) => yamlSafeJson(value),
};

// Kubernetes reads YAML 1.1, where an unquoted "on" or "y" is no string.
export const yamlOf = (data: object): string =>
  stringify(data, {
    version: '1.1',
    aliasDuplicateObjects: false,
    lineWidth: 0,
    customTags: (tags) => [quoted, ...tags],
  });

export const asYaml = (objects: object[]): string =>
  objects.map((object) => `---\n${yamlOf(object)}`).join('');

export function paint(colour: Colour | undefined, text: string): string {
  const { NO_COLOR, TERM } = process.env;
  const wanted = process.stdout.isTTY && !NO_COLOR && TERM !== 'dumb';
  return colour && wanted ? styleText(colour, text, { validateStream: false }) : text;
}

const STATE_COLOURS: Record<string, Colour> = {
  Ready: 'green',
  Reconciling: 'cyan',
  Waiting: 'yellow',
  Retrying: 'yellow',
  Missing: 'yellow',
  Stalled: 'red',
  Failed: 'red',
};
export const paintState = (state: string): string => paint(STATE_COLOURS[state], state);

/** Messages quote other systems and other people's objects, which must not steer the terminal. */
export const oneLine = (text: string): string => text.replace(/[\p{Cc}\s]+/gu, ' ').trim();

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 10_000) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.floor(ms / 1000);
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** One line for each row, with the columns aligned. */
export function table(rows: string[][]): string[] {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, widthOf(cell))));
  return rows.map((row) =>
    row
      .map((cell, at) => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell)))
      .join('  ')
      .trimEnd(),
  );
}

/** The data if a format was asked for, else the lines. */
export function print(format: Format | undefined, data: object, lines: () => string[]): void {
  if (format === 'json') console.log(JSON.stringify(data, null, 2));
  else if (format === 'yaml') process.stdout.write(yamlOf(data));
  else process.stdout.write(lines().reduce((text, line) => `${text}${line}\n`, ''));
}

/** Exits once the output is written: idle connections would keep the process alive. */
export async function finish(work: Promise<number>): Promise<void> {
  const code = await work;
  await new Promise((written) => process.stdout.write('', written));
  process.exit(code);
}
