import { expect } from '@jest/globals';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { certificateFiles } from '../../../sandbox/certificates.ts';
import { Mailbox } from '../../../sandbox/mail/mailbox.ts';
import { mailpit } from '../../../sandbox/mail/parts.ts';
import type { Part } from '../../../sandbox/part.ts';
import { zitadel } from '../../../sandbox/zitadel/part.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import { ownZitadel, servers } from './support.ts';

const { caFile, certFile, keyFile } = certificateFiles(sandbox.dir);
export const trustsSandbox = { NODE_EXTRA_CA_CERTS: caFile, SSL_CERT_FILE: caFile };
const withTls = (part: Part, args: string[] = []): Part => ({
  ...part,
  start: (context) =>
    part.start({
      ...context,
      run: (spec) =>
        context.run({ ...spec, args: [...spec.args!, ...args], env: { ...spec.env, ...trustsSandbox } }),
    }),
});
export const zitadelWithTls = withTls(zitadel);
export const mailpitWithTls = withTls(mailpit, [`--smtp-tls-cert=${certFile}`, `--smtp-tls-key=${keyFile}`]);

/** Has Zitadel send a verification mail through its active provider, and gives the mail once it has arrived. */
export async function verificationMail() {
  const email = `${unique('reader')}@example.com`;
  const profile = { givenName: 'A', familyName: 'Reader' };
  await zitadelClient(UserServiceDefinition, ownZitadel()).addHumanUser({ profile, email: { email } });
  return eventually(async () => {
    const [mail] = await new Mailbox(servers.dir).messages({ to: email });
    expect(mail).toBeDefined();
    return mail;
  });
}
