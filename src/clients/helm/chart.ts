import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import type { ChartFacts } from '../../api/authstack/release.ts';
import { retry } from '../../api/problem.ts';

/** Where Zitadel's chart comes from: a repository, an OCI reference or a folder. */
export class ChartSource {
  readonly folder?: string;

  constructor(readonly location: string) {
    if (!/^(https?|oci):\/\//.test(location)) this.folder = resolve(location);
  }

  /** The arguments that name this version to Helm. */
  args(version: string): string[] {
    if (this.folder) return [this.folder];
    const chart = this.location.startsWith('oci:') ? [this.location] : ['zitadel', `--repo=${this.location}`];
    return [...chart, `--version=${version}`];
  }

  /** The one version that a folder has. */
  async only(): Promise<ChartFacts | undefined> {
    if (!this.folder) return undefined;
    const text = await readFile(join(this.folder, 'Chart.yaml'), 'utf8').catch(() => {
      throw retry('ChartUnavailable', `${this.folder} has no Chart.yaml. Correct --chart.`);
    });
    return factsIn(text);
  }
}

export function factsIn(chartYaml: string): ChartFacts {
  const { version, appVersion } = parse(chartYaml, { schema: 'failsafe' }) as ChartFacts;
  return { version, appVersion };
}
