// Where Zitadel's chart comes from: a repository, an OCI reference or a folder.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import type { ChartFacts } from '../../api/authstack/release.ts';
import { retry } from '../../api/problem.ts';

const isFolder = (location: string): boolean => !/^(https?|oci):\/\//.test(location);

/** The arguments that name this version to Helm. */
export function chartArgs(location: string, version: string): string[] {
  if (isFolder(location)) return [resolve(location)];
  const chart = location.startsWith('oci:') ? [location] : ['zitadel', `--repo=${location}`];
  return [...chart, `--version=${version}`];
}

export const factsIn = (chartYaml: string): ChartFacts =>
  parse(chartYaml, { schema: 'failsafe' }) as ChartFacts;

/** The one version that a folder has. */
export async function onlyChartAt(location: string): Promise<ChartFacts | undefined> {
  if (!isFolder(location)) return undefined;
  const text = await readFile(resolve(location, 'Chart.yaml'), 'utf8').catch(() => {
    throw retry('ChartUnavailable', `${resolve(location)} has no Chart.yaml. Correct --chart.`);
  });
  return factsIn(text);
}
