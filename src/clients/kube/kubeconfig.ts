import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import { z } from 'zod';
import { stall, type Problem } from '../../api/problem.ts';
import { conceal } from '../secrecy.ts';
import { Kube } from './kube.ts';
import { Transport } from './transport.ts';

const section = z.record(z.string(), z.unknown());
const fileSchema = z.object({
  'current-context': z.string().optional(),
  contexts: z.array(z.object({ name: z.string(), context: section })),
  clusters: z.array(z.object({ name: z.string(), cluster: section })),
  users: z.array(z.object({ name: z.string(), user: section })),
});

const CLUSTER_FIELDS = [
  'server',
  'certificate-authority-data',
  'tls-server-name',
  'extensions',
  'disable-compression',
];
const USER_FIELDS = ['token', 'client-certificate-data', 'client-key-data', 'extensions'];

function parseQuietly(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error' });
  } catch {
    // The parser's message quotes the text.
    return undefined;
  }
}

/**
 * A kubeconfig from a Secret, cut down to one server with inline credentials. Anything else could
 * run a program as the worker, read the worker's files, or send the credentials elsewhere.
 */
export function inlineKubeconfig(text: string, origin: string): string {
  const refuse = (cause: string): Problem =>
    stall(
      'KubeconfigRefused',
      `The kubeconfig in ${origin} ${cause}. Supply one with an https server, an inline CA and inline credentials.`,
    );

  const { data: file } = fileSchema.safeParse(parseQuietly(text));
  const wanted = file?.['current-context'];
  const context = file?.contexts.find(({ name }) => !wanted || name === wanted)?.context;
  const cluster = file?.clusters.find(({ name }) => name === context?.cluster)?.cluster;
  const user = file?.users.find(({ name }) => name === context?.user)?.user;
  if (!cluster || !user) throw refuse('has no usable context');

  const extra = (fields: Record<string, unknown>, allowed: string[]): string[] =>
    Object.keys(fields).filter((field) => fields[field] && !allowed.includes(field));
  const [refused] = [...extra(cluster, CLUSTER_FIELDS), ...extra(user, USER_FIELDS)];
  if (refused) throw refuse(`uses "${refused.slice(0, 40)}"`);
  if (!String(cluster.server).startsWith('https://')) throw refuse('names a server without TLS');

  for (const value of Object.values(user)) if (typeof value === 'string') conceal(value);
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'target',
    contexts: [{ name: 'target', context: { cluster: 'target', user: 'target' } }],
    clusters: [{ name: 'target', cluster }],
    users: [{ name: 'target', user }],
  });
}

export function kubeFromText(text: string, origin: string): Kube {
  const config = new KubeConfig();
  config.loadFromString(inlineKubeconfig(text, origin));
  return new Kube(new Transport(config), { outside: true });
}
