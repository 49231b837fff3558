import { randomBytes } from 'node:crypto';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { NAMESPACE, SECRET, type Secret } from '../../src/api/builtin.ts';
import { manifest, type Name } from '../../src/api/resource.ts';

export { STORE_NAME } from '../../sandbox/external-secrets/kinds.ts';
export { SENDER } from '../../sandbox/mail/sender.ts';
export { until } from '../../sandbox/wait.ts';

/** The sandbox that all test files share. It starts without a worker. */
export const sandbox = new Sandbox(process.env.AUTHLOOM_TEST_SANDBOX!);

export const uniqueName = (prefix: string) => `${prefix}-${randomBytes(3).toString('hex')}`;

export async function createNamespace(prefix: string, kube = sandbox.kube) {
  const name = uniqueName(prefix);
  await kube.apply(NAMESPACE, manifest(NAMESPACE, { name }));
  return name;
}

/** The decoded data, or undefined if there is no such Secret. */
export async function readSecret(name: Name, kube = sandbox.kube) {
  const secret = await kube.get<Secret>(SECRET, name);
  const entries = Object.entries(secret?.data ?? {});
  return (
    secret &&
    Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]))
  );
}
