import { z } from 'zod';
import { durationSetting, switchSetting } from '../src/api/schema.ts';

/** A mistake in how the command was called. It is printed as one line, with no stack. */
export class UsageError extends Error {}

const address = z.string().regex(/^(0|.*:\d+)$/, 'expected HOST:PORT, :PORT, or 0 for none');

export const workerSettings = z.object({
  role: z
    .enum(['all', 'worker', 'watch'])
    .default('all')
    .describe('run the worker, the watch adapter, or both'),
  clusterName: z
    .string()
    .regex(/^[\w.-]{1,63}$/, 'expected up to 63 letters, digits, dots, dashes or underscores')
    .optional()
    .describe('name in workflow IDs and the task queue (default: from the UID of kube-system)'),
  kubeconfig: z.string().optional().describe('kubeconfig file (default: KUBECONFIG, or the service account)'),
  context: z.string().optional().describe('kubeconfig context'),
  namespace: z
    .string()
    .optional()
    .describe('serve only the objects of this namespace, and cluster-scoped ones'),
  sweepInterval: durationSetting.prefault('5m').describe('time between looks for drift'),
  watchTimeout: durationSetting.prefault('40s').describe('how soon a silent watch connection is replaced'),
  shutdownGrace: durationSetting
    .prefault('16m')
    .describe('time for running steps, such as Helm, to finish on a stop'),
  zitadelRate: z
    .string()
    .regex(/^\d{1,6}$/, 'expected a whole number of calls a second, or 0 for no limit')
    .transform(Number)
    .optional()
    .describe(
      "calls a second from each replica to each Zitadel, or 0 for no limit (default: 20, and no limit to loopback or a Service's name)",
    ),
  healthProbeBindAddress: address.default(':8081').describe('address of /healthz and /readyz'),
  metricsBindAddress: address.default(':8080').describe('address of /metrics'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info').describe('least severe level to log'),
  dataDir: z.string().optional().describe('where the embedded Temporal server keeps its database'),
  leaderElect: switchSetting.optional().describe('accepted and ignored: workers need no leader'),
});

export type WorkerSettings = z.output<typeof workerSettings>;

export const flagOf = (key: string): string =>
  `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
export const variableOf = (key: string): string => `AUTHLOOM_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** A flag wins over its AUTHLOOM_* variable, and that over the setting's second variable. */
export function parseSettings<Schema extends z.ZodObject>(
  schema: Schema,
  flags: Record<string, unknown>,
  env: NodeJS.ProcessEnv = process.env,
): z.output<Schema> {
  const given = Object.entries<z.ZodType>(schema.shape).map(([key, setting]) => {
    const second = setting.meta()?.env;
    return [
      key,
      flags[key] ?? (env[variableOf(key)] || (typeof second === 'string' && env[second]) || undefined),
    ];
  });
  const result = schema.safeParse(Object.fromEntries(given));
  if (result.success) return result.data;
  const complaints = result.error.issues.map(({ path: [key], message }) =>
    key === undefined ? message : `${flagOf(String(key))} (${variableOf(String(key))}): ${message}`,
  );
  throw new UsageError(complaints.join('; '));
}
