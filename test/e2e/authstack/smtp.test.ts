import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { UserServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/user/v2/user_service.js';
import { AUTH_STACK, EXTERNAL_SECRET, PUSH_SECRET, SMTP_SENDER } from '../../../src/api/authstack/kinds.ts';
import { CLUSTER_ROLE, SECRET } from '../../../src/api/builtin.ts';
import { PROVIDER_CONFIG, SMTP_CONFIG } from '../../../src/api/provider/kinds.ts';
import { authloom } from '../../support/cli.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { sandbox } from '../../support/sandbox.ts';
import { TestStack, cluster, newSecret } from '../../support/stacks.ts';
import { TestWorker, leaked } from '../../support/worker.ts';
import { zitadelClient } from '../../support/zitadel.ts';

const ACTIVE = 1;
const worker = new TestWorker(sandbox, ['authstack', 'provider']);
const [host, port] = sandbox.env.MAILPIT_SMTP!.split(':');
const logins = { [unique('first')]: newSecret(), [unique('second')]: newSecret() };
const [[first, firstPassword], [second, secondPassword]] = Object.entries(logins) as any;
const rotatedPassword = newSecret();
const role = { name: unique('authloom-mail-test') };
let stack: TestStack;
let sender: { name: string; namespace: string };
let foreignId: string;

const admin = async () => zitadelClient(AdminServiceDefinition, await stack.zitadel());
const providers = async () =>
  (await (await admin()).listSMTPConfigs({})).result.map(({ id, user, state }) => ({
    id,
    user,
    active: state === ACTIVE,
  }));
const ours = async () => (await providers()).filter(({ id }) => id !== foreignId);
const senderCondition = (fields: object) =>
  cluster.condition(AUTH_STACK, stack.ref, 'SMTPSenderReady', fields);

async function publishSender(username: string, verified = true) {
  await cluster.apply(SMTP_SENDER, sender, { spec: { domain: 'ops.com.ai' } });
  const smtp = { host, port: Number(port), username, awsSecretsManagerPath: `smtp/${stack.home}` };
  await cluster.kube.patch(SMTP_SENDER, sender, { status: { smtp, dkim: { verified } } }, 'status');
}

/** Has Zitadel send a verification mail through its active provider, and gives it as it arrived. */
async function verificationMail() {
  const email = `${unique('user')}@example.com`;
  const users = zitadelClient(UserServiceDefinition, await stack.zitadel());
  await users.addHumanUser({ profile: { givenName: 'New', familyName: 'User' }, email: { email } });
  return eventually(async () => {
    const [mail] = await sandbox.mail.messages({ to: email });
    expect(mail).toBeDefined();
    return mail!;
  });
}

/** The worker's rights, as a role of this test's own that can lose a rule. */
async function grant({ senders }: { senders: boolean }) {
  const { rules } = await cluster.get(CLUSTER_ROLE, { name: 'authloom-authstack' });
  await cluster.apply(CLUSTER_ROLE, role, {
    rules: rules.filter(({ resources }: any) => senders || resources[0] !== SMTP_SENDER.plural),
  });
}

beforeAll(async () => {
  await sandbox.mail.setLogins({ ...sandbox.mail.logins(), ...logins });
  await grant({ senders: true });
  worker.env.KUBECONFIG = await sandbox.workerKubeconfig([role.name.replace('authloom-', ''), 'provider']);
  await worker.start();
  stack = await TestStack.prepare();
  sender = { name: 'ops', namespace: stack.home };
  await sandbox.store.write(`smtp/${stack.home}`, { password: firstPassword });
  await stack.apply({ externalSecure: false, providerConfig: { url: stack.url } });
  await stack.ready();
  const byHand = { host: 'mail.example.com:25', senderAddress: 'a@example.com', senderName: 'By hand' };
  foreignId = (await (await admin()).addSMTPConfig(byHand)).id;
});
afterAll(async () => {
  await TestStack.removeAll();
  await worker.close();
  await cluster.kube.delete(CLUSTER_ROLE, role);
});

test('leaves a hand-made password Secret alone', async () => {
  const byHand = { 'smtp-password': newSecret(), note: 'mine' };
  await cluster.putSecret(stack.named('zitadel-smtp'), byHand);
  await stack.apply({ smtp: { enabled: true, smtpSenderRef: { name: 'ops' }, fromAddress: 'a@ops.com.ai' } });
  expect(await stack.says('Stalled', 'AdoptionRequired')).toContain(
    `Secret ${stack.namespace}/zitadel-smtp exists`,
  );
  expect(await cluster.get(EXTERNAL_SECRET, stack.named('zitadel-smtp'))).toBeUndefined();
  expect(await cluster.secret(stack.named('zitadel-smtp'))).toEqual(byHand);
  await cluster.remove(SECRET, stack.named('zitadel-smtp'));
});

test('waits for the sender, with all that follows from intent in place', async () => {
  await stack.apply({
    smtp: {
      enabled: true,
      smtpSenderRef: { name: 'ops' },
      fromAddress: 'No-Reply@Auth.OPS.com.ai',
      tls: false,
    },
  });
  expect(await stack.says('Waiting', 'SenderMissing')).toContain(`SMTPSender ${stack.home}/ops`);
  expect(await cluster.get(EXTERNAL_SECRET, stack.named('zitadel-smtp'))).toBeDefined();
  await cluster.ready(PROVIDER_CONFIG, stack.named('identity-smtp'));
  expect(await cluster.get(SMTP_CONFIG, stack.named('identity-smtp'))).toBeUndefined();
});

test('sends mail once the sender is there, even before its DKIM is verified', async () => {
  await publishSender(first, false);
  expect((await stack.ready()).status.smtp).toMatchObject({
    sourceSmtpSender: `${stack.home}/ops`,
    host,
    username: first,
    dkimVerified: false,
    ready: true,
  });
  await senderCondition({ status: 'False', reason: 'DkimUnverified' });
  const { From, Username } = await verificationMail();
  expect([From.Name, From.Address.toLowerCase(), Username]).toEqual([
    'auth.example.com',
    'no-reply@auth.ops.com.ai',
    first,
  ]);
  await eventually(async () =>
    expect(await worker.effects(`${worker.idOf(AUTH_STACK, stack.ref)}/enableSmtp`)).toContain(
      'applySmtpConfig',
    ),
  );
  expect(await stack.revisions()).toEqual(['1:deployed']);
});

test('smtp test sends a real mail', async () => {
  const to = `${unique('operator')}@example.com`;
  expect(
    await authloom(['smtp', 'test', 'identity', '-n', stack.home, '--to', to], sandbox.env),
  ).toMatchObject({ code: 0, stderr: '' });
  await eventually(async () => expect(await sandbox.mail.messages({ to })).toHaveLength(1));
  const absent = await authloom(['smtp', 'test', `${stack.home}/absent`, '--to', to], sandbox.env);
  expect([absent.code, absent.stderr]).toEqual([1, expect.stringContaining('does not exist')]);
});

test('a new login waits for its password, while the old one goes on sending', async () => {
  const smtp = { username: second, awsSecretsManagerPath: `smtp/${stack.home}-later` };
  await cluster.kube.patch(SMTP_SENDER, sender, { status: { smtp } }, 'status');
  await cluster.reaches(SMTP_CONFIG, stack.named('identity-smtp'), 'Paused');
  expect(await stack.says('Waiting', 'ExternalSecretNotReady')).toContain('zitadel-smtp');
  expect((await verificationMail()).Username).toBe(first);
});

test('follows the sender to a new login, and stays while the server refuses a password', async () => {
  await sandbox.store.write(`smtp/${stack.home}`, { password: secondPassword });
  await publishSender(second);
  await eventually(async () => expect(await ours()).toMatchObject([{ user: second, active: true }]));
  await stack.ready();
  expect((await verificationMail()).Username).toBe(second);

  const before = await ours();
  await sandbox.store.write(`smtp/${stack.home}`, { password: rotatedPassword });
  await cluster.annotate(EXTERNAL_SECRET, stack.named('zitadel-smtp'), { 'example.com/refresh': 'now' });
  await eventually(async () =>
    expect(await stack.says('Waiting', 'SmtpNotReady')).toContain('refuses the password'),
  );
  expect(await ours()).toEqual(before);

  await sandbox.mail.setLogins({ ...sandbox.mail.logins(), [second]: rotatedPassword });
  await cluster.reconcile(SMTP_CONFIG, stack.named('identity-smtp'));
  await stack.ready();
  expect((await verificationMail()).Username).toBe(second);
  await eventually(async () => expect(await ours()).toHaveLength(1));
});

test('a deleted or unreadable sender, bad input and an upgrade change nothing in Zitadel', async () => {
  const snapshot = async () => [await providers(), await cluster.secret(stack.named('zitadel-smtp'))];
  const before = await snapshot();
  const { smtp } = (await stack.get()).status;

  await cluster.remove(SMTP_SENDER, sender);
  await senderCondition({ reason: 'SenderMissing', message: expect.stringContaining('last good values') });
  await stack.apply({ chartValues: { podAnnotations: { upgraded: 'yes' } } });
  expect((await stack.ready()).status.smtp).toEqual(smtp);

  await grant({ senders: false });
  await eventually(async () => {
    await cluster.reconcile(AUTH_STACK, stack.ref);
    expect(JSON.stringify((await stack.get()).status.conditions)).toMatch(
      /Grant it the rule.*aws.hops.ops.com.ai.*smtpsenders/,
    );
  });
  await grant({ senders: true });

  const sound = stack.spec;
  for (const [fault, cause] of [
    [{ fromAddress: undefined }, 'fromAddress is missing'],
    [{ fromAddress: 'no-reply@evilops.com.ai' }, 'fromAddress is not on ops.com.ai'],
    [{ fromName: 'Ops\r\nBcc: all@example.com' }, 'fromName contains a line break'],
  ] as const) {
    await stack.apply({ smtp: fault });
    expect(await stack.says('Stalled', 'InvalidSpec')).toContain(`spec.smtp.${cause}`);
    stack.spec = sound;
  }
  await stack.apply();
  await stack.ready();
  expect(await snapshot()).toEqual(before);
  expect((await verificationMail()).Username).toBe(second);
});

test('turning it off removes only what Authloom made', async () => {
  await stack.apply({ smtp: { enabled: false } });
  expect((await stack.ready()).status.smtp).toBeUndefined();
  await eventually(async () => expect(await providers()).toMatchObject([{ id: foreignId }]));
  await cluster.gone(PROVIDER_CONFIG, stack.named('identity-smtp'));
  await cluster.gone(PUSH_SECRET, stack.named('zitadel-iam-admin-pat'));
  for (const name of ['zitadel-smtp', 'zitadel-smtp-credentials'])
    await cluster.gone(SECRET, stack.named(name));

  const canaries = [firstPassword, secondPassword, rotatedPassword, (await stack.zitadel()).token!];
  expect(leaked(await worker.everythingVisible([AUTH_STACK, SMTP_CONFIG]), canaries)).toEqual([]);
});

test('deleting the namespaces with SMTP on strands no finalizer', async () => {
  await publishSender(second);
  await stack.apply({ smtp: { enabled: true } });
  await stack.ready();
  await sandbox.kubectl(['delete', 'namespace', stack.namespace, stack.home, '--timeout=200s']);
  expect(await stack.get()).toBeUndefined();
});
