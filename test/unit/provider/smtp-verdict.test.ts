import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { ClientError, Status } from 'nice-grpc';
import { certificateFiles, createCertificates } from '../../../sandbox/certificates.ts';
import { problemIn, tried } from '../../../src/api/problem.ts';
import { checkLogin, tlsOfferOf } from '../../../src/clients/smtp/login.ts';
import { CALL_TIMEOUT_MS } from '../../../src/clients/zitadel/endpoint.ts';
import { unanswered, zitadelError } from '../../../src/clients/zitadel/errors.ts';
import { sendTestMail } from '../../../src/clients/zitadel/smtp-test.ts';
import * as verdicts from '../../../src/plan/provider/smtp-verdict.ts';
import { listening, mailServer, type Script } from '../../support/mail-server.ts';

const wanted = {
  host: 'mail.example.com:587',
  user: 'ops',
  senderAddress: 'no-reply@example.com',
  senderName: 'Ops',
  replyToAddress: '',
  tls: true,
  description: '',
};

describe("the worker's login", () => {
  const dir = mkdtempSync(join(tmpdir(), 'authloom-mail-'));
  const unknownAuthority = certificateFiles(dir);
  beforeAll(() => createCertificates(dir));
  afterAll(() => rmSync(dir, { recursive: true }));

  const login = { tls: false, user: 'ops', password: 'secret' };
  const toAuth = (text: string): Script => ({
    reply: (line) => (line.startsWith('AUTH') ? text : undefined),
  });

  test.each<[string, Script, object, string]>([
    ['a good password', {}, {}, 'accepted'],
    ['a wrong one', toAuth('535 No'), {}, 'refused'],
    ['a password with no user', toAuth('535 No'), { user: '' }, 'refused'],
    ['a user with no password', toAuth('535 No'), { password: '' }, 'refused'],
    ['neither', toAuth('535 No'), { user: '', password: '' }, 'accepted'],
    ['a server that offers no login', { ...toAuth('503 Off'), offers: 'SIZE' }, {}, 'refused'],
    ['one that cannot check it now', toAuth('454 Later'), {}, 'unreachable'],
    ['one that wants TLS first', toAuth('530 STARTTLS first'), {}, 'needsTls'],
  ])('with %s', async (_, script, changes, result) => {
    const { host } = await mailServer(script);
    expect(await checkLogin({ host, ...login, ...changes })).toBe(result);
  });

  test('falls back on LOGIN, and on no method that Zitadel lacks', async () => {
    const steps = { 'AUTH LOGIN': '334 VXNlcm5hbWU6', b3Bz: '334 UGFzc3dvcmQ6', c2VjcmV0: '235 Welcome' };
    const { host, heard } = await mailServer({ offers: 'AUTH CRAM-MD5 LOGIN', reply: (line) => steps[line] });
    expect(await checkLogin({ host, ...login })).toBe('accepted');
    expect(heard.slice(1, 4)).toEqual(Object.keys(steps));
  });

  test.each<[string, Script, string, string]>([
    ['is not offered', {}, 'noTls', 'none'],
    ['by STARTTLS is not trusted', { startTls: unknownAuthority }, 'untrusted', 'untrusted'],
    ['from the start is not trusted', { implicitTls: unknownAuthority }, 'untrusted', 'untrusted'],
  ])('sends no password where TLS %s', async (_, script, result, offer) => {
    const { host, heard } = await mailServer(script);
    expect([await checkLogin({ host, ...login, tls: true }), await tlsOfferOf(host)]).toEqual([
      result,
      offer,
    ]);
    expect(heard.join()).not.toContain('AUTH');
  });

  test('learns nothing from a server that hangs up', async () => {
    const host = await listening(createServer((socket) => socket.destroy()));
    expect(await checkLogin({ host, ...login, tls: true })).toBe('unreachable');
  });
});

describe("Zitadel's test mail", () => {
  const call = { method: 'TestSMTPConfig', url: 'http://zitadel', replied: true };
  const failure = (code: Status, details: string) => zitadelError(new ClientError('', code, details), call);
  const noMailbox = failure(Status.INTERNAL, 'could not set recipient (EMAIL-s6is6)');
  const badAddress = failure(Status.INVALID_ARGUMENT, 'invalid ReceiverAddress');
  const send = (...errors: unknown[]) =>
    sendTestMail(['0', '1'], (at) => (errors[at] ? Promise.reject(errors[at]) : Promise.resolve()));

  test.each<[unknown[], string]>([
    [[undefined, noMailbox], 'sent'],
    [[noMailbox], 'sent'],
    [[noMailbox, badAddress], 'recipientRefused'],
    [[badAddress, failure(Status.UNIMPLEMENTED, 'no such method')], 'untested'],
    [[failure(Status.INTERNAL, 'could not start tls (EMAIL-guvsQ)')], 'tlsFailed'],
    [[failure(Status.UNKNOWN, '554 Message rejected')], 'mailRefused'],
  ])('case %#', async (errors, result) => expect(await send(...errors)).toBe(result));

  test("tells Zitadel's own outage from a mail server that keeps it waiting", async () => {
    const silence = unanswered(call.url, 'no answer');
    await expect(send(silence)).rejects.toBe(silence);
    const clock = jest.spyOn(Date, 'now').mockReturnValueOnce(0).mockReturnValueOnce(CALL_TIMEOUT_MS);
    expect(await send(silence).finally(() => clock.mockRestore())).toBe('noConnection');
  });

  test('goes to the sender, the Reply-To address or the postmaster', () => {
    expect(verdicts.testRecipientsOf({ ...wanted, replyToAddress: 'help@example.org' })).toEqual([
      'no-reply@example.com',
      'help@example.org',
      'postmaster@example.com',
    ]);
  });
});

test.each<[object, string]>([
  [{ senderName: 'Other', description: 'another password', host: 'MAIL.example.com:587' }, 'sameAccount'],
  [{ host: 'mail.example.com:465' }, 'otherAccount'],
  [{ tls: false }, 'otherAccount'],
  [{ user: '' }, 'otherAccount'],
  [{ senderAddress: 'other@example.com' }, 'otherAccount'],
])('a change of %j is to the %s', (changes, change) => {
  expect(verdicts.changeTo({ ...wanted, ...changes }, wanted)).toBe(change);
});

// `-`: Zitadel is not asked.
test.each<any>([
  ['sameAccount', 'accepted', '-', 'goes on: WorkerAccepted'],
  ['sameAccount', 'refused', 'refused', 'SmtpLoginRefused'],
  ['sameAccount', 'refused', 'sent', 'goes on: ZitadelAccepted'],
  ['sameAccount', 'refused', 'noConnection', 'SmtpUnreachable'],
  ['sameAccount', 'unreachable', 'noConnection', 'SmtpUnreachable'],
  ['sameAccount', 'unreachable', 'refused', 'SmtpLoginRefused'],
  ['sameAccount', 'unreachable', 'untested', 'SmtpUnverified'],
  ['sameAccount', 'unreachable', 'recipientRefused', 'goes on: ZitadelAccepted'],
  ['otherAccount', 'noTls', '-', 'SmtpTlsFailed'],
  ['otherAccount', 'needsTls', '-', 'SmtpTlsFailed'],
  ['otherAccount', 'untrusted', 'sent', 'goes on: ZitadelAccepted'],
  ['otherAccount', 'untrusted', 'noConnection', 'SmtpTlsFailed'],
  ['otherAccount', 'accepted', 'tlsFailed', 'SmtpTlsFailed'],
  ['otherAccount', 'accepted', 'noConnection', 'SmtpUnreachable'],
  ['otherAccount', 'accepted', 'senderRefused', 'SmtpMailRefused'],
  ['otherAccount', 'accepted', 'recipientRefused', 'SmtpMailRefused'],
  ['otherAccount', 'accepted', 'mailRefused', 'SmtpMailRefused'],
  ['first', 'refused', 'untested', 'SmtpLoginRefused'],
  ['first', 'accepted', 'sent', 'goes on: TestMailSent'],
  ['first', 'unreachable', 'noConnection', 'SmtpUnreachable'],
  ['first', 'unreachable', 'untested', 'goes on: Unverified'],
  ['inactive', 'refused', '-', 'SmtpLoginRefused'],
  ['inactive', 'unreachable', '-', 'goes on: Unverified'],
])('a switch to %s, with the login %s and the test %s: %s', (change, login, test, outcome) => {
  expect(verdicts.needsTest(change, login)).toBe(test !== '-');
  const evidence = { login, test: test === '-' ? undefined : test };
  const found: any = tried(() => verdicts.requireWorking(wanted, change, evidence));
  expect(problemIn(found)?.reason ?? `goes on: ${found.conditions.Verified.reason}`).toBe(outcome);
});

test.each<[any, string, string]>([
  ['accepted', '', 'WorkerAccepted'],
  ['accepted', 'True TestMailSent', 'stays'],
  ['accepted', 'True ZitadelAccepted', 'WorkerAccepted'],
  ['accepted', 'False Unverified', 'WorkerAccepted'],
  ['accepted', 'False TestNotPassed', 'tested'],
  ['refused', 'True TestMailSent', 'tested'],
  ['refused', 'True ZitadelAccepted', 'stays'],
  ['refused', 'False Unverified', 'tested'],
  ['unreachable', '', 'tested'],
  ['unreachable', 'True WorkerAccepted', 'tested'],
  ['unreachable', 'True ZitadelAccepted', 'stays'],
  ['unreachable', 'False Unverified', 'stays'],
])('a provider in place, with the login %s after "%s": %s', (login, last, outcome) => {
  const [status, reason] = last.split(' ');
  const config: any = {
    spec: {},
    status: { conditions: last ? [{ type: 'Verified', status, reason }] : [] },
  };
  const provider = { ...wanted, id: '1', active: true, ours: true };
  const { now, steps } = verdicts.planVerification(config, provider, login);
  expect(steps ? 'tested' : (now?.conditions!.Verified!.reason ?? 'stays')).toBe(outcome);
});
