// Where Zitadel's chart comes from: a repository, an OCI reference or a folder.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import type { ChartFacts } from '../../api/authstack/release.ts';
import { isLoopback } from '../../api/hosts.ts';
import { retry } from '../../api/problem.ts';

const isFolder = (location: string): boolean => !/^(https?|oci):\/\//.test(location);

export interface ChartSource {
  chart: string;
  chartPlainHttp?: boolean;
}

/** The arguments that name this version to Helm. */
export function chartArgs({ chart, chartPlainHttp }: ChartSource, version: string): string[] {
  if (isFolder(chart)) return [resolve(chart)];
  if (!chart.startsWith('oci:')) return ['zitadel', `--repo=${chart}`, `--version=${version}`];
  const isPlain = chartPlainHttp ?? (URL.canParse(chart) && isLoopback(new URL(chart).hostname));
  return [chart.replace(/\/$/, ''), `--version=${version}`, ...(isPlain ? ['--plain-http'] : [])];
}

/** The next move after Helm could not fetch the chart. */
export function remedyFor({ chart }: ChartSource, cause: string): string {
  if (!cause.includes('HTTP response to HTTPS client')) return 'Check spec.version and --chart.';
  const remedy = chart.startsWith('oci:') ? 'set --chart-plain-http' : 'start --chart with http://';
  return `If that server has no TLS, ${remedy}.`;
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
