import { createServer } from 'node:net';
import { afterEach, expect, test } from '@jest/globals';
import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { Mailbox, writeLogins } from '../../../sandbox/mail/mailbox.ts';
import { mailpit } from '../../../sandbox/mail/parts.ts';
import { EXTERNAL_NAME, SMTP_CONFIG } from '../../../src/api/provider/kinds.ts';
import { conditionOf } from '../../../src/api/resource.ts';
import { eventually } from '../../support/eventually.ts';
import { listening } from '../../support/mail-server.ts';
import { sandbox } from '../../support/sandbox.ts';
import { testSlow } from '../../support/slow.ts';
import { leaked } from '../../support/worker.ts';
import { zitadelClient } from '../../support/zitadel.ts';
import { verificationMail } from './mail.ts';
import {
  KINDS,
  attemptAt,
  cluster,
  ownZitadel,
  planOf,
  providerConfigRef,
  put,
  servers,
  tenant,
  useProviderWorker,
  worker,
} from './support.ts';

useProviderWorker(mailpit);

const ACTIVE = 1;
const PASSWORD = 'canary "first" pass word';
const ROTATED = 'canary-second-password';
const WRONG = 'canary-wrong-password';

const mailbox = new Mailbox(servers.dir);
const admin = () => zitadelClient(AdminServiceDefinition, ownZitadel());
const providers = async () =>
  (await admin().listSMTPConfigs({})).result.map(({ id, state }) => ({ id, active: state === ACTIVE }));
const listed = (expected: object[]) =>
  eventually(async () => expect(new Set(await providers())).toEqual(new Set(expected)));
const writes = ({ calls }) => calls.filter((method) => !/^(List|Get)/.test(method));

async function acceptOnly(password: string) {
  if (mailbox.logins().ops === password) return;
  writeLogins(servers.dir, { ops: password });
  await servers.restart('mailpit');
}

const settings = () => ({
  host: servers.env.MAILPIT_SMTP,
  user: 'ops',
  senderAddress: 'no-reply@ops.example.com',
  senderName: 'Ops',
});

async function providerMadeByHand() {
  const { id } = await admin().addSMTPConfig({ ...settings(), senderName: 'By hand', password: PASSWORD });
  await admin().activateSMTPConfig({ id });
  await listed([{ id, active: true }]);
  return id;
}

let current: Awaited<ReturnType<typeof configure>> | undefined;

/** Applies a Config, and waits until it is ready. */
async function configure(parameters: object = {}, metadata: object = {}) {
  await acceptOnly(PASSWORD);
  const { namespace, proxy } = await tenant();
  const name = { namespace, name: 'mail' };
  const setPassword = (password: string) => cluster.putSecret(name, { password });
  await setPassword(`${PASSWORD}\n`);
  const passwordSecretRef = { name: name.name, key: 'password' };
  const forProvider = { ...settings(), passwordSecretRef, setActive: true, ...parameters };
  await put(SMTP_CONFIG, { ...name, ...metadata }, { providerConfigRef, forProvider });

  const readyId = async (): Promise<string> => (await cluster.ready(SMTP_CONFIG, name)).status.atProvider.id;
  const first = await readyId();
  const made = {
    name,
    proxy,
    first,
    setPassword,
    edit: (changes: object) => sandbox.kube.patch(SMTP_CONFIG, name, { spec: { forProvider: changes } }),
    /** Waits for a provider other than the first, and gives its ID. */
    replaced: () =>
      eventually(async () => {
        const id = await readyId();
        expect(id).not.toBe(first);
        return id;
      }),
  };
  await worker.idle(namespace);
  proxy.calls.length = 0;
  current = made;
  return made;
}

// An instance has one active provider, so the tests take turns.
afterEach(async () => {
  if (current) {
    current.proxy.fate = () => 'pass';
    await cluster.remove(SMTP_CONFIG, current.name);
  }
  current = undefined;
  await eventually(async () => {
    for (const { id } of await providers()) await admin().removeSMTPConfig({ id });
    expect(await providers()).toEqual([]);
  });
});

test('mail arrives before and after a rotation, and a provider is active throughout', async () => {
  const { name, proxy, first, setPassword, replaced } = await configure({
    senderName: 'Widgets, Ltd',
    replyToAddress: 'help@ops.example.com',
  });
  const object = await cluster.ready(SMTP_CONFIG, name);
  expect(object.metadata.annotations[EXTERNAL_NAME]).toBe(first);
  expect((await planOf(SMTP_CONFIG, object)).steps).toEqual([]);
  expect(await verificationMail()).toMatchObject({
    From: { Name: 'Widgets, Ltd', Address: 'no-reply@ops.example.com' },
    ReplyTo: [{ Address: 'help@ops.example.com' }],
  });

  const activeBeforeEachCall: number[] = [];
  proxy.fate = async () => {
    activeBeforeEachCall.push((await providers()).filter(({ active }) => active).length);
    return 'pass' as const;
  };
  await acceptOnly(ROTATED);
  await setPassword(JSON.stringify({ password: ROTATED }));
  await listed([{ id: await replaced(), active: true }]);
  expect(writes(proxy).slice(0, 3)).toEqual(['AddSMTPConfig', 'ActivateSMTPConfig', 'RemoveSMTPConfig']);
  expect(new Set(activeBeforeEachCall)).toEqual(new Set([1]));
  await verificationMail();
});

test('an attempt that was given up on adds no provider later', async () => {
  const { name, proxy, first } = await configure();
  const object = await cluster.ready(SMTP_CONFIG, name);
  object.spec.forProvider.senderName = 'Late';
  const [{ args }]: any = (await planOf(SMTP_CONFIG, object)).steps;
  proxy.fate = () => (giveUp(), 'pass');
  const { result, giveUp } = attemptAt({ activity: 'addSmtpProvider', args }, object);
  await expect(result).rejects.toThrow('given up');
  expect(writes(proxy)).toEqual([]);
  await listed([{ id: first, active: true }]);
});

test('the next pass finishes a switch whose run was terminated, and deletion gives the mail back', async () => {
  const byHand = await providerMadeByHand();
  const { name, proxy, edit } = await configure();
  for (const write of ['AddSMTPConfig', 'ActivateSMTPConfig', 'RemoveSMTPConfig']) {
    const run = worker.temporal.workflow.getHandle(worker.idOf(SMTP_CONFIG, name));
    const job = worker.temporal.workflow.getHandle(`${run.workflowId}/switchSmtpProvider`);
    await new Promise<void>((terminated, failed) => {
      proxy.fate = async (method) => {
        if (method !== write) return 'pass';
        proxy.fate = () => 'pass';
        await run.terminate();
        await eventually(async () => expect((await job.describe()).status.name).toBe('TERMINATED'));
        terminated();
        return 'lose';
      };
      edit({ senderName: `Zoë & ${write}` }).catch(failed);
    });
    const { atProvider } = (await cluster.reconcile(SMTP_CONFIG, name)).status;
    expect(atProvider.senderName).toBe(`Zoë & ${write}`);
    await listed([
      { id: byHand, active: false },
      { id: atProvider.id, active: true },
    ]);
  }
  expect((await verificationMail()).From.Name).toBe('Zoë & RemoveSMTPConfig');
  await cluster.remove(SMTP_CONFIG, name);
  await listed([{ id: byHand, active: true }]);
});

test('a lost reply to each write leaves exactly one provider', async () => {
  const { proxy, edit, replaced } = await configure();
  proxy.fate = (method) => (writes(proxy).filter((call) => call === method).length === 1 ? 'lose' : 'pass');
  await edit({ senderName: 'Changed' });
  await listed([{ id: await replaced(), active: true }]);
  expect(writes(proxy).filter((call) => call === 'ActivateSMTPConfig').length).toBeGreaterThan(1);
});

test('a lasting failure brings the previous provider back, and the change goes through once it ends', async () => {
  const { name, proxy, first, edit, replaced } = await configure();
  // Zitadel activates the new provider each time, but the worker never hears so.
  proxy.fate = (method) => {
    if (writes(proxy).includes('RemoveSMTPConfig')) return method === 'RemoveSMTPConfig' ? 'pass' : 'refuse';
    const activations = proxy.calls.filter((call) => call === 'ActivateSMTPConfig').length;
    return method === 'ActivateSMTPConfig' && activations <= 3 ? 'lose' : 'pass';
  };
  await edit({ senderName: 'Changed' });
  await cluster.reaches(SMTP_CONFIG, name, 'Retrying', 'ZitadelUnavailable');
  await listed([{ id: first, active: true }]);
  expect((await verificationMail()).From.Name).toBe('Ops');

  proxy.fate = () => 'pass';
  await listed([{ id: await replaced(), active: true }]);
});

test('an undo removes a provider whose reply was lost, although the list trails', async () => {
  const { proxy, first, edit } = await configure();
  const adds = () => proxy.calls.filter((call) => call === 'AddSMTPConfig').length;
  // Only the step's last try reaches Zitadel.
  proxy.fate = (method) => (method !== 'AddSMTPConfig' ? 'pass' : adds() === 3 ? 'lose' : 'refuse');
  await edit({ senderName: 'Changed' });
  await eventually(() => expect(proxy.calls).toContain('RemoveSMTPConfig'));
  expect(writes(proxy).slice(0, 4)).toEqual([...Array(3).fill('AddSMTPConfig'), 'RemoveSMTPConfig']);
  await listed([{ id: first, active: true }]);
});

testSlow('an undo never activates a provider that was deleted meanwhile', async () => {
  const { name, proxy, first, edit, replaced } = await configure();
  proxy.fate = async (method) => {
    if (method !== 'ActivateSMTPConfig') return 'pass';
    await admin()
      .removeSMTPConfig({ id: first })
      .catch(() => undefined);
    return 'lose';
  };
  await edit({ senderName: 'New' });
  await cluster.reaches(SMTP_CONFIG, name, 'Retrying', 'UndoFailed');
  expect(await providers()).toEqual([{ id: expect.not.stringContaining(first), active: true }]);
  proxy.fate = () => 'pass';
  await listed([{ id: await replaced(), active: true }]);
});

test('a password that the mail server refuses never goes into a provider', async () => {
  const { name, proxy, first, setPassword } = await configure();
  await setPassword(WRONG);
  await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SmtpLoginRefused');
  await verificationMail();

  await setPassword(PASSWORD);
  expect((await cluster.ready(SMTP_CONFIG, name)).status.atProvider.id).toBe(first);
  expect(new Set(writes(proxy))).toEqual(new Set(['TestSMTPConfig']));
});

test('the provider stays where TLS fails, and where the mail server is away', async () => {
  const { name, proxy, edit } = await configure();
  await edit({ tls: true });
  await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SmtpTlsFailed');
  await edit({ host: await listening(createServer((socket) => socket.destroy())) });
  await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SmtpUnreachable');
  expect(new Set(writes(proxy))).toEqual(new Set(['TestSMTPConfig']));
  await verificationMail();
});

test("the first provider's login is tried too", async () => {
  const name = { namespace: (await tenant()).namespace, name: 'mail' };
  await cluster.putSecret(name, { password: WRONG });
  const passwordSecretRef = { name: name.name, key: 'password' };
  const forProvider = { ...settings(), passwordSecretRef, setActive: true };
  await put(SMTP_CONFIG, name, { providerConfigRef, forProvider });
  await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SmtpLoginRefused');
  expect(await providers()).toEqual([]);
  await cluster.remove(SMTP_CONFIG, name);
});

test('bad input and a missing password are named, and the live provider stays', async () => {
  const { name, proxy, first, edit, setPassword } = await configure();
  await edit({ senderName: 'Ops\r\nBcc: all@example.com' });
  const stalled = await cluster.reaches(SMTP_CONFIG, name, 'Stalled', 'InvalidSpec');
  expect(conditionOf(stalled, 'Stalled')!.message).toContain('senderName contains a line break');
  await setPassword('');
  await edit({ senderName: 'Ops' });
  await cluster.reaches(SMTP_CONFIG, name, 'Waiting', 'SecretMissing');
  expect(writes(proxy)).toEqual([]);
  await listed([{ id: first, active: true }]);
});

test('the sweep restores a provider that was deactivated or deleted by hand', async () => {
  const { name, first, replaced } = await configure();
  await admin().deactivateSMTPConfig({ id: first });
  await listed([{ id: first, active: false }]);
  await worker.sweep();
  await listed([{ id: first, active: true }]);
  await worker.idle(name.namespace);

  await admin().removeSMTPConfig({ id: first });
  await listed([]);
  await worker.sweep();
  await listed([{ id: await replaced(), active: true }]);
  await verificationMail();
});

test('without setActive, the active provider stays so', async () => {
  const byHand = await providerMadeByHand();
  const { name, first } = await configure({
    setActive: false,
    user: undefined,
    passwordSecretRef: undefined,
    description: ' Spare ',
  });
  expect((await planOf(SMTP_CONFIG, await cluster.ready(SMTP_CONFIG, name))).steps).toEqual([]);
  await listed([
    { id: byHand, active: true },
    { id: first, active: false },
  ]);
});

test('no password is in any history, log, status or Event', async () => {
  const visible = await worker.everythingVisible(KINDS);
  expect(visible).toContain('refuses the password for ops');
  expect(leaked(visible, [PASSWORD, ROTATED, WRONG, ownZitadel().token!])).toEqual([]);
});
