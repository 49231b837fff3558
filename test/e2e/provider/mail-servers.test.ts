// A Config against mail servers that differ in TLS, in whom they let in and in what they take.
import { readFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, test } from '@jest/globals';
import { certificateFiles, createCertificates } from '../../../sandbox/certificates.ts';
import { database } from '../../../sandbox/database/part.ts';
import { statePath, writePrivate } from '../../../sandbox/folder.ts';
import { Mailbox } from '../../../sandbox/mail/mailbox.ts';
import { SMTP_CONFIG } from '../../../src/api/provider/kinds.ts';
import { conditionOf, type Name } from '../../../src/api/resource.ts';
import { listening, mailServer, secured } from '../../support/mail-server.ts';
import { sandbox } from '../../support/sandbox.ts';
import { describeSlow } from '../../support/slow.ts';
import { mailpitWithTls, verificationMail, zitadelWithTls } from './mail.ts';
import { cluster, providerConfigRef, put, servers, tenant, useProviderServers, worker } from './support.ts';

describeSlow('a working provider', () => {
  useProviderServers(database, zitadelWithTls, mailpitWithTls);
  const mailbox = new Mailbox(servers.dir);
  const otherDir = join(servers.dir, 'other');
  const [forBoth, forTheWorker] = [certificateFiles(sandbox.dir), certificateFiles(otherDir)];
  let name: Name;
  let working: object;

  const front = (enter: (client: Socket) => Socket) =>
    listening(
      createServer((plain) => {
        const client = enter(plain);
        const server = connect(Number(servers.env.MAILPIT_SMTP.split(':')[1]), '127.0.0.1').unref();
        server.on('error', () => plain.destroy());
        plain.on('close', () => server.destroy());
        client.pipe(server).pipe(client);
      }),
    );
  const implicitTls = (certificate = forBoth) => front((client) => secured(client, certificate));
  /** Of the two, only Zitadel calls itself localhost. */
  const onlyForZitadel = () =>
    front((client) =>
      client.on('data', (chunk) => /^EHLO (?!localhost\r)/.test(String(chunk)) && client.destroy()),
    );

  const edit = (forProvider: object) => sandbox.kube.patch(SMTP_CONFIG, name, { spec: { forProvider } });
  const withoutLogin = { user: null, passwordSecretRef: null };

  beforeAll(async () => {
    await createCertificates(otherDir);
    const authorities = [forBoth, forTheWorker].map(({ caFile }) => readFileSync(caFile, 'utf8')).join('');
    worker.env = { NODE_EXTRA_CA_CERTS: writePrivate(statePath(otherDir, 'authorities'), authorities) };
    await worker.start();
    name = { namespace: (await tenant()).namespace, name: 'mail' };
    await cluster.putSecret(name, { password: mailbox.logins().ops!, wrong: 'not-the-right-one' });
    working = {
      host: servers.env.MAILPIT_SMTP,
      tls: false,
      user: 'ops',
      passwordSecretRef: { name: name.name, key: 'password' },
      senderAddress: 'no-reply@ops.example.com',
      senderName: 'Working',
      setActive: true,
    };
    await put(SMTP_CONFIG, name, { providerConfigRef, forProvider: working });
  });
  beforeEach(async () => {
    await edit(working);
    await cluster.ready(SMTP_CONFIG, name);
  });

  test.each<[string, () => Promise<object>]>([
    ['STARTTLS', async () => ({ tls: true })],
    ['implicit TLS', async () => ({ host: await implicitTls(), tls: true })],
    ['implicit TLS that the spec does not name', async () => ({ host: await implicitTls(), tls: null })],
    ['a server that only Zitadel reaches', async () => ({ host: await onlyForZitadel() })],
  ])('gives way to %s', async (senderName, changes) => {
    const settings: any = await changes();
    await edit({ ...settings, senderName });
    const object = await cluster.ready(SMTP_CONFIG, name);
    expect(object.status.atProvider.tls).toBe('tls' in settings);
    const reason = senderName.includes('only Zitadel') ? 'ZitadelAccepted' : 'TestMailSent';
    expect(conditionOf(object, 'Verified')).toMatchObject({ status: 'True', reason });
    expect((await verificationMail()).From.Name).toBe(senderName);
  });

  const refusing = async (start: string) => ({
    host: (await mailServer({ reply: (line) => (line.startsWith(start) ? '554 5.7.1 No' : undefined) })).host,
  });
  const wrongPassword = { passwordSecretRef: { key: 'wrong' } };

  test.each<[string, string, () => Promise<object>]>([
    [
      'STARTTLS that only the worker trusts',
      'TLS fails at',
      async () => ({ host: (await mailServer({ startTls: forTheWorker })).host, tls: true }),
    ],
    [
      'implicit TLS that only the worker trusts',
      'cannot verify its certificate',
      async () => ({ host: await implicitTls(forTheWorker), tls: true }),
    ],
    [
      'plaintext at a port with implicit TLS',
      'Zitadel cannot reach',
      async () => ({ host: await implicitTls() }),
    ],
    ['a wrong password over STARTTLS', 'refuses the password', async () => ({ tls: true, ...wrongPassword })],
    [
      'a wrong password over implicit TLS',
      'refuses the password',
      async () => ({ host: await implicitTls(), tls: true, ...wrongPassword }),
    ],
    [
      'a wrong password that only Zitadel can try',
      'refuses the password',
      async () => ({ host: await onlyForZitadel(), ...wrongPassword }),
    ],
    ['a password with no user', 'an empty user name', async () => ({ user: null })],
    ['no login, where one is needed', 'refuses mail from', async () => withoutLogin],
    ['a server that relays nothing', 'refuses a test mail to each', () => refusing('RCPT')],
    ['a server that refuses the mail itself', "refuses Zitadel's test mail", () => refusing('.')],
  ])('stays, given %s', async (_, cause, changes) => {
    await edit({ ...(await changes()), senderName: 'Broken' });
    await cluster.condition(SMTP_CONFIG, name, 'Ready', {
      status: 'False',
      message: expect.stringContaining(cause),
    });
    expect((await verificationMail()).From.Name).toBe('Working');
  });

  test('gives way to a relay with no login, whose sender has no mailbox', async () => {
    const reply = (line: string) => (line.startsWith('RCPT TO:<no-reply@') ? '550 5.1.1 Who?' : undefined);
    const { host, heard } = await mailServer({ reply });
    await edit({ host, ...withoutLogin });
    expect((await cluster.ready(SMTP_CONFIG, name)).status.atProvider.host).toBe(host);
    expect(heard).toEqual(expect.arrayContaining(['RCPT TO:<postmaster@ops.example.com>', '.']));
  });

  test.each(['Ops <EU> (night); a@b: [x]', 'The "Shop" \\ Co', 'Zoë, Ltd'])(
    'sends as %s',
    async (senderName) => {
      await edit({ senderName });
      await cluster.ready(SMTP_CONFIG, name);
      expect((await verificationMail()).From).toEqual({
        Name: senderName,
        Address: 'no-reply@ops.example.com',
      });
    },
  );

  test('is not Ready while the mail server has withdrawn its password', async () => {
    let withdrawn = false;
    const reply = (line: string) => (withdrawn && line.startsWith('AUTH') ? '535 5.7.8 No' : undefined);
    const { host, heard } = await mailServer({ reply });
    const mails = () => heard.filter((line) => line === '.').length;
    await edit({ host });
    const { id } = (await cluster.ready(SMTP_CONFIG, name)).status.atProvider;
    await worker.sweep();
    await cluster.reconcile(SMTP_CONFIG, name);
    expect(mails()).toBe(1);

    withdrawn = true;
    await worker.sweep();
    await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SmtpLoginRefused');
    withdrawn = false;
    expect([(await cluster.reconcile(SMTP_CONFIG, name)).status.atProvider.id, mails()]).toEqual([id, 2]);
  });

  test.each([
    ['the worker', async () => servers.env.MAILPIT_SMTP],
    ['Zitadel', onlyForZitadel],
  ])('is tried by %s if nothing says that it works', async (_, host) => {
    await edit({ host: await host() });
    await cluster.ready(SMTP_CONFIG, name);
    await sandbox.kube.patch(SMTP_CONFIG, name, { status: { conditions: null } }, 'status');
    const { id } = (await cluster.get(SMTP_CONFIG, name)).status.atProvider;
    const object = await cluster.reconcile(SMTP_CONFIG, name);
    expect([object.status.atProvider.id, conditionOf(object, 'Verified')!.status]).toEqual([id, 'True']);
  });
});
