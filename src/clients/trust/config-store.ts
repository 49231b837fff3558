import { randomUUID } from 'node:crypto';
import { access, constants, open, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { CONFIG_MAP, SECRET, type ConfigMap } from '../../api/builtin.ts';
import { Problem, messageOf, retry } from '../../api/problem.ts';
import { describe, type Name } from '../../api/resource.ts';
import type { Backend } from '../../api/trust/backend.ts';
import type { Kube } from '../kube/kube.ts';
import { untracked } from '../kube/tracking.ts';
import { throwIfAborted } from '../step.ts';
import type { OnboardingServer } from './onboarding.ts';

// A kubelet's sync period, with its jitter.
const MOUNT_LAG_MS = 90_000;
// For all the values of a ConfigMap or Secret together.
const OBJECT_LIMIT_BYTES = 1024 * 1024;

export interface Stored {
  text: string;
  /** The longest text that fits. */
  limitBytes: number;
  /** Fails if someone else has written since this was read. */
  overwrite(text: string): Promise<void>;
}

/** Where the text of an AuthenticationConfiguration lives. */
export type ConfigStore = Omit<Backend, 'capacity' | 'read'> & { read(): Promise<Stored> };

// Making one up would drop the entries that the API server is running with.
function missing(title: string): Problem {
  const message = `The authentication configuration in ${title} does not exist. Create it, or correct --trust-registrar.`;
  return retry('AuthenticationConfigMissing', message);
}

/** The API server never sees half a file, and a crash leaves the old one. */
async function replaceFile(path: string, before: string, after: string): Promise<void> {
  const target = await realpath(path);
  const { mode, uid, gid } = await stat(target);
  const draft = join(dirname(target), `.${basename(target)}.${randomUUID()}`);
  const file = await open(draft, 'wx', 0o600);
  try {
    await file.writeFile(after);
    await file.chmod(mode);
    // Only root may give a file away, but its group alone can keep it readable.
    await file.chown(uid, gid).catch(() => file.chown(-1, gid).catch(() => undefined));
    await file.sync();
    if ((await readFile(target, 'utf8')) !== before)
      throw retry('WriteConflict', `Someone else changed ${path} meanwhile. It will be read again.`);
    throwIfAborted();
    await rename(draft, target);
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}

export function fileStore(path: string): ConfigStore {
  const title = `the file ${path}`;
  const fail = (error: unknown): never => {
    if (error instanceof Problem) throw error;
    const { code = messageOf(error) } = error as NodeJS.ErrnoException;
    const message = `Cannot use ${title} (${code}). Mount its folder, writable for the worker.`;
    throw code === 'ENOENT' ? missing(title) : retry('AuthenticationConfigUnavailable', message);
  };
  return {
    title,
    lagMs: 0,
    async read() {
      const text = await readFile(path, 'utf8').catch(fail);
      return { text, limitBytes: Infinity, overwrite: (after) => replaceFile(path, text, after).catch(fail) };
    },
    async isWritable() {
      const check = async (): Promise<void> => access(dirname(await realpath(path)), constants.W_OK);
      return (await check().catch(() => false)) !== false;
    },
  };
}

type Mounted = ConfigMap & { binaryData?: ConfigMap['data'] };

const sizeOf = (values: ConfigMap['data'], encoding: BufferEncoding): number =>
  Object.values(values ?? {}).reduce((sum, value) => sum + Buffer.byteLength(value, encoding), 0);

export function mountedStore(
  kube: Kube,
  server: OnboardingServer,
  { type, key, ...name }: Name & { type: 'configmap' | 'secret'; key: string },
): ConfigStore {
  const kind = type === 'secret' ? SECRET : CONFIG_MAP;
  const encoding = type === 'secret' ? 'base64' : 'utf8';
  const title = `the key ${key} of ${describe(kind, name)}`;
  return {
    title,
    lagMs: MOUNT_LAG_MS,
    async read() {
      const object = await untracked(() => kube.get<Mounted>(kind, name));
      const value = object?.data?.[key];
      if (!object || value === undefined) throw missing(title);
      const { [key]: _ours, ...others } = object.data ?? {};
      return {
        text: Buffer.from(value, encoding).toString(),
        limitBytes: OBJECT_LIMIT_BYTES - sizeOf(others, encoding) - sizeOf(object.binaryData, 'base64'),
        async overwrite(text) {
          const metadata = { resourceVersion: object.metadata.resourceVersion };
          await kube.patch(kind, name, { metadata, data: { [key]: Buffer.from(text).toString(encoding) } });
        },
      };
    },
    isWritable: () => server.mayPatch(kind, name),
  };
}
