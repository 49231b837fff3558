// The worker's or the user's own kubeconfig, by kubectl's rules. The library's loader refuses a missing file and equal
// names, lets the last file choose the context, and knows no tokenFile.
import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse, type YAMLError } from 'yaml';
import { z } from 'zod';
import { stall } from '../../api/problem.ts';

const named = z.looseObject({
  name: z.string(),
  user: z.looseObject({ tokenFile: z.string().optional() }).nullish(),
});
const schema = z.looseObject({
  'current-context': z.string().nullish(),
  contexts: z.array(named).nullish(),
  clusters: z.array(named).nullish(),
  users: z.array(named).nullish(),
});
type Config = z.output<typeof schema>;

const PATHS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

function read(file: string): Config {
  const fromFile = (key: unknown, value: unknown): unknown =>
    typeof value === 'string' &&
    value &&
    (PATHS.includes(String(key)) || (key === 'command' && value.includes('/')))
      ? resolve(dirname(file), value)
      : value;
  const text = readFileSync(file, 'utf8');
  try {
    return schema.parse(parse(text, fromFile, { logLevel: 'error', merge: true }) ?? {});
  } catch (error) {
    // The parser's own message quotes the lines around the mistake, which hold credentials.
    const line = (error as YAMLError).linePos?.[0].line;
    const cause = line ? `is not valid YAML: see line ${line}` : 'does not have the fields of one';
    throw stall('InvalidKubeconfig', `The kubeconfig ${file} ${cause}. Correct it.`);
  }
}

/** The first file to give a name or a current context wins. */
function merged(files: Config[]): Config {
  const first = (list: 'contexts' | 'clusters' | 'users'): Config['users'] => {
    const all = files.flatMap((file) => file[list] ?? []);
    return [...new Map(all.reverse().map((entry) => [entry.name, entry])).values()];
  };
  const current = files.find((file) => file['current-context'])?.['current-context'];
  const lists = { contexts: first('contexts'), clusters: first('clusters'), users: first('users') };
  return { apiVersion: 'v1', kind: 'Config', 'current-context': current, ...lists };
}

class FromFiles extends KubeConfig {
  constructor(private readonly whole: Config) {
    super();
    this.loadFromString(JSON.stringify(whole), { onInvalidEntry: 'filter' });
  }

  /** For Helm, with the fields that the library drops. */
  override exportConfig(): string {
    return JSON.stringify({ ...this.whole, 'current-context': this.currentContext });
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    await super.applyToHTTPSOptions(options);
    const file = this.whole.users?.find(({ name }) => name === this.getCurrentUser()?.name)?.user?.tokenFile;
    if (file)
      Object.assign((options.headers ??= {}), {
        Authorization: `Bearer ${readFileSync(file, 'utf8').trim()}`,
      });
  }
}

/** The file if given, else KUBECONFIG, ~/.kube/config or the pod's service account. */
export function ownKubeconfig(
  { file, context }: { file?: string; context?: string },
  env = process.env,
): KubeConfig {
  const listed = (env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter).filter(existsSync);
  const files = file ? [file] : listed;
  const inPod = files.length === 0 && env.KUBERNETES_SERVICE_HOST;
  const config = inPod ? new KubeConfig() : new FromFiles(merged(files.map(read)));
  if (inPod) config.loadFromCluster();
  if (context) config.setCurrentContext(context);
  return config;
}
