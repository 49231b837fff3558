import { randomBytes } from 'node:crypto';
import { manifest } from '../../src/api/resource.ts';
import { openStore } from '../external-secrets/store.ts';
import { minimalCrd } from '../kubernetes/crd.ts';
import type { Part } from '../part.ts';
import { loginsFile, Mailbox, writeLogins } from './mailbox.ts';
import { SENDER, SMTP_SENDER } from './sender.ts';

export const mailpit: Part = {
  name: 'mailpit',
  programs: ['mailpit'],
  async start(context) {
    const smtp = `127.0.0.1:${await context.port('mailpit-smtp')}`;
    const web = `127.0.0.1:${await context.port('mailpit')}`;
    writeLogins(context.dir, { [SENDER.username]: randomBytes(18).toString('base64url') });
    await context.run({
      name: 'mailpit',
      label: `Mailpit at ${smtp}, its inbox at http://${web}`,
      command: await context.program('mailpit'),
      args: [
        `--listen=${web}`,
        `--smtp=${smtp}`,
        `--database=${context.path('mailpit', 'mail.db')}`,
        `--smtp-auth-file=${loginsFile(context.dir)}`,
        '--smtp-auth-allow-insecure',
        '--smtp-disable-rdns',
        '--disable-version-check',
        '--block-remote-css-and-fonts',
      ],
      // It opens the SMTP port after the web one.
      ready: { port: await context.port('mailpit-smtp') },
    });
    context.setEnv({ MAILPIT_URL: `http://${web}`, MAILPIT_SMTP: smtp });
  },
};

export const smtpSender: Part = {
  name: 'smtp-sender',
  after: ['kubernetes', 'mailpit', 'external-secrets'],
  async start(context) {
    const { namespace, name, domain, username, secretPath } = SENDER;
    const password = new Mailbox(context.dir).logins()[username] ?? '';
    await openStore(context.dir).write(secretPath, { password });
    const port = await context.port('mailpit-smtp');
    const smtp = { host: '127.0.0.1', port, username, awsSecretsManagerPath: secretPath };
    await context.apply([
      minimalCrd(SMTP_SENDER),
      manifest(SMTP_SENDER, { namespace, name }, { spec: { domain } }),
    ]);
    await context.kube.patch(
      SMTP_SENDER,
      { namespace, name },
      { status: { smtp, dkim: { verified: true } } },
      'status',
    );
    context.report(`SMTPSender ${namespace}/${name} for ${domain}, backed by Mailpit`);
  },
};
