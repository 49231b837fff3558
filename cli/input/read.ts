import { AUTH_STACK } from '../../src/api/authstack/kinds.ts';
import { MODULES } from '../../src/api/modules.ts';
import { PROVIDER_CONFIG } from '../../src/api/provider/kinds.ts';
import { apiVersionOf, describe, type Manifest } from '../../src/api/resource.ts';
import type { Definition } from '../../src/api/schema.ts';
import { isMap } from '../../src/plan/status.ts';
import { admit } from './admission.ts';
import { documentsOf, type Flaw, type Parsed, type Path } from './documents.ts';
import { STDIN, Unreadable, filesAt, readText } from './files.ts';
import { nearest } from './spelling.ts';

export interface Complaint {
  file: string;
  line?: number;
  object?: string;
  field?: string;
  message: string;
}

export interface Entry {
  manifest: Manifest;
  /** Absent for a kind that Authloom does not define. */
  definition?: Definition;
  locate(flaw: Flaw): Complaint;
}

export interface Reading {
  entries: Entry[];
  complaints: Complaint[];
}

const DEFINITIONS = MODULES.flatMap(({ definitions }) => definitions);
// A platform's other composite kinds share AuthStack's group.
const PLATFORM_GROUP = AUTH_STACK.group;
/** In our group, and Crossplane's own record. */
const CROSSPLANE_USAGE = `ProviderConfigUsage.${PROVIDER_CONFIG.group}`;

export const fieldOf = (path: Path): string =>
  path
    .map((key) => (typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join('')
    .replace(/^\./, '');

export function formatComplaint({ file, line, object, field, message }: Complaint): string {
  return [line ? `${file}:${line}` : file, object, field, message].filter(Boolean).join(': ');
}

/** A kind of ours, or what is wrong with something that comes close to one. */
function recognise(apiVersion: string, kind: string): { definition?: Definition; flaw?: Flaw } {
  const [groupName = ''] = apiVersion.split('/');
  const group = DEFINITIONS.filter((known) => known.kind.group === groupName);
  const kinds = group.map((known) => known.kind.kind);
  const definition = group.find((known) => known.kind.kind === kind);
  if (!definition) {
    const meant = nearest(kind, kinds);
    const isAnothers = groupName === PLATFORM_GROUP ? !meant : `${kind}.${groupName}` === CROSSPLANE_USAGE;
    if (group.length === 0 || isAnothers) return {};
    const advice = meant ? `Did you mean ${meant}?` : `Its group has ${kinds.toSorted().join(', ')}.`;
    return { flaw: { path: ['kind'], message: `is not a known kind. ${advice}` } };
  }
  const served = apiVersionOf(definition.kind);
  return served === apiVersion
    ? { definition }
    : { flaw: { path: ['apiVersion'], message: `must be ${served}.` } };
}

function collect(file: string, { value, lineOf }: Parsed, reading: Reading): void {
  const name = isMap(value) && isMap(value.metadata) ? value.metadata : {};
  const object =
    isMap(value) && typeof value.kind === 'string' && typeof name.name === 'string'
      ? describe({ kind: value.kind }, (value as Manifest).metadata)
      : undefined;
  const locate = ({ path, message }: Flaw): Complaint => ({
    file,
    line: lineOf(path),
    object,
    field: fieldOf(path) || undefined,
    message,
  });
  const complain = (flaw: Flaw): void => void reading.complaints.push(locate(flaw));

  if (!isMap(value)) return complain({ path: [], message: 'is not a Kubernetes object.' });
  const { apiVersion, kind, items } = value;
  if (typeof apiVersion !== 'string') return complain({ path: ['apiVersion'], message: 'is required.' });
  if (typeof kind !== 'string') return complain({ path: ['kind'], message: 'is required.' });

  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(kind))
    return complain({ path: ['kind'], message: 'is not the name of a kind.' });
  if (!/^([a-z0-9.-]+\/)?[a-z0-9-]+$/.test(apiVersion))
    return complain({ path: ['apiVersion'], message: 'must be GROUP/VERSION, in lower case.' });

  if (kind.endsWith('List') && 'items' in value) {
    if (!Array.isArray(items ?? [])) return complain({ path: ['items'], message: 'must be a list.' });
    for (const [at, item] of ((items ?? []) as unknown[]).entries())
      collect(file, { value: item, lineOf: (path) => lineOf(['items', at, ...path]) }, reading);
    return;
  }
  const { definition, flaw } = recognise(apiVersion, kind);
  if (flaw) return complain(flaw);
  const flaws = definition ? admit(definition, value) : [];
  flaws.sort((a, b) => lineOf(a.path) - lineOf(b.path)).forEach(complain);
  reading.entries.push({ manifest: value as Manifest, definition, locate });
}

const labelOf = (path: string): string => (path === STDIN ? 'stdin' : path);

/** Reads and checks files, folders and standard input. One file's trouble does not hide another's. */
export async function readManifests(paths: string[]): Promise<Reading> {
  const reading: Reading = { entries: [], complaints: [] };
  async function orComplain(path: string, work: (file: string) => Promise<void>): Promise<void> {
    const file = labelOf(path);
    await work(file).catch((error: unknown) => {
      if (!(error instanceof Unreadable)) throw error;
      reading.complaints.push({ file, line: error.line, message: error.message });
    });
  }

  const files: string[] = [];
  for (const path of paths) await orComplain(path, async () => void files.push(...(await filesAt(path))));
  for (const path of new Set(files)) {
    await orComplain(path, async (file) => {
      for (const document of documentsOf(await readText(path))) collect(file, document, reading);
    });
  }
  // As when the program before it in a pipe has failed.
  if (paths.length > 0 && reading.entries.length + reading.complaints.length === 0)
    reading.complaints.push({ file: paths.map(labelOf).join(', '), message: 'holds no object.' });
  return reading;
}
