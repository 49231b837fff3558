import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

type Tree = Record<string, unknown>;

const isTree = (value: unknown): value is Tree =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function lowerKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(lowerKeys);
  if (!isTree(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key.toLowerCase(), lowerKeys(inner)]),
  );
}

/** Settings as Zitadel reads them: names ignore case, a later file wins, and a variable wins over all files. */
export class Config {
  private readonly layers: unknown[];

  constructor(
    files: string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.layers = files.map((file) => lowerKeys(parse(readFileSync(file, 'utf8')))).reverse();
  }

  text(path: string, fallback = ''): string {
    return String(this.variable(path) ?? this.inFiles(path) ?? fallback);
  }

  flag(path: string, fallback = false): boolean {
    return ['true', '1'].includes(this.text(path, String(fallback)).toLowerCase());
  }

  /** A map or list, with its keys in lower case. A variable holds it as JSON. */
  structure(path: string): unknown {
    const variable = this.variable(path);
    return variable ? lowerKeys(JSON.parse(variable)) : this.inFiles(path);
  }

  private variable(path: string): string | undefined {
    return this.env[`ZITADEL_${path.replaceAll('.', '_').toUpperCase()}`] || undefined;
  }

  private inFiles(path: string): unknown {
    const keys = path.toLowerCase().split('.');
    return this.layers
      .map((layer) => keys.reduce((node, key) => (isTree(node) ? node[key] : undefined), layer))
      .find((value) => value !== undefined && value !== null);
  }
}

export const externalDomain = (config: Config): string => config.text('ExternalDomain', 'localhost');

export const externalSecure = (config: Config): boolean => config.flag('ExternalSecure', true);
