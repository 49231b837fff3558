import { z } from 'zod';
import type { SmtpConfig } from '../../src/api/provider/schema.ts';
import { parseJson } from '../../src/clients/json.ts';
import { requireSecret } from '../../src/clients/kube/secrets.ts';
import { conceal, secretFingerprint } from '../../src/clients/secrecy.ts';
import { parametersOf } from '../../src/plan/provider/config-use.ts';
import { ownerOf } from '../../src/plan/provider/ownership.ts';
import type { Services } from './connection.ts';

/** The password, and the mark that stands for it in a provider's description. */
export async function readPassword(
  { kube, cluster }: Services,
  config: SmtpConfig,
): Promise<{ password: string; mark: string }> {
  const { passwordSecretRef: secret } = parametersOf(config);
  const where = secret && { ...secret, namespace: config.metadata.namespace };
  const value = where ? await requireSecret(kube, where, 'the SMTP password') : '';
  // Some stores, Vault among them, give a whole entry only as JSON.
  const { data: entry } = z.object({ password: z.string() }).safeParse(parseJson(value));
  const password = conceal((entry?.password ?? value).replace(/\r?\n$/, ''));
  const owner = `[authloom ${ownerOf(cluster, config.metadata)}`;
  return { password, mark: `${owner} ${await secretFingerprint(password, owner)}]` };
}
