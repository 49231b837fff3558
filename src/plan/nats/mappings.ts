// The server takes a JWT with a faulty mapping, and only logs that it leaves the mapping out.
import type { ShownClaims } from '../../api/nats/account-schema.ts';
import { invalid } from './limits.ts';
import { subjectFault, tokensOf } from './subjects.ts';

type Mappings = NonNullable<ShownClaims['mappings']>;

const COUNT = String.raw`[1-9]\d{0,8}`;
/** Each has the positions of the source's wildcards that it reads as its one group. */
const FUNCTIONS = [
  String.raw`\$(\d+)`,
  String.raw`\{\{[wW]ildcard\((\d+)\)\}\}`,
  String.raw`\{\{[pP]artition\(${COUNT}((?:,\d+)*)\)\}\}`,
  String.raw`\{\{[sS](?:plit|lice)[fF]rom(?:[lL]eft|[rR]ight)\((\d+),${COUNT}\)\}\}`,
  String.raw`\{\{(?:[lL]eft|[rR]ight)\((\d+),${COUNT}\)\}\}`,
  String.raw`\{\{[sS]plit\((\d+),[^,(){}]+\)\}\}`,
  String.raw`\{\{[rR]andom\(${COUNT}\)()\}\}`,
].map((pattern) => new RegExp(`^${pattern}$`));

/** Undefined for a token that is no function. */
function wildcardsReadBy(token: string): number[] | undefined {
  const match = FUNCTIONS.map((shape) => shape.exec(token)).find(Boolean);
  return match?.[1]?.split(',').filter(Boolean).map(Number);
}

const starsIn = (subject: string): number => tokensOf(subject).filter((token) => token === '*').length;

function destinationFault(source: string, subject: string): string | undefined {
  const tokens = tokensOf(subject);
  if (tokens.includes('*')) return `"${subject}" has a *, where {{wildcard(1)}} would name one of the source`;
  if ((tokens.at(-1) === '>') !== (tokensOf(source).at(-1) === '>'))
    return `"${subject}" must end in > if the source does, and only then`;
  const unknown = tokens.find((token) => /\{\{|\}\}/.test(token) && !wildcardsReadBy(token));
  if (unknown) return `"${unknown}" is no function such as {{wildcard(1)}} or {{partition(3,1)}}`;
  const stars = starsIn(source);
  if (tokens.flatMap((token) => wildcardsReadBy(token) ?? []).some((at) => at < 1 || at > stars))
    return `"${subject}" names a wildcard that the source lacks`;
  return undefined;
}

function mappingFault(source: string, destinations: Mappings[string]): string | undefined {
  if (destinations.length === 0) return 'it has no destination';
  if (new Set(destinations.map(({ subject }) => subject)).size < destinations.length)
    return 'it has a destination twice';
  const totals = new Map<string, number>();
  for (const { subject, weight = 100, cluster = '' } of destinations) {
    const fault = subjectFault(subject) ?? destinationFault(source, subject);
    if (fault) return fault;
    const total = weight + (totals.get(cluster) ?? 0);
    if (weight < 1 || total > 100) return 'each weight must be at least 1, and together at most 100';
    totals.set(cluster, total);
  }
  return undefined;
}

export function checkMappings(mappings: Mappings = {}): void {
  for (const [source, destinations] of Object.entries(mappings)) {
    const fault = subjectFault(source) ?? mappingFault(source, destinations);
    if (fault) throw invalid(`mappings["${source}"]`, fault);
  }
}

/** The minor version of nats-server 2 from which every release serves a mapping. */
export function firstServedBy(source: string, destinations: Mappings[string]): number {
  const minorFor = ({ subject }: { subject: string }): number => {
    if (/\{\{([lL]eft|[rR]ight)\(/.test(subject)) return 14;
    if (/\{\{([rR]andom\(|[pP]artition\(\d+\))/.test(subject)) return 12;
    const read = new Set(tokensOf(subject).flatMap((token) => wildcardsReadBy(token) ?? []));
    return read.size < starsIn(source) ? 10 : 9;
  };
  const total = destinations.reduce((sum, { weight = 100 }) => sum + weight, 0);
  return Math.max(total > 100 ? 10 : 9, ...destinations.map(minorFor));
}
