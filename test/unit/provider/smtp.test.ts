import { describe, expect, test } from '@jest/globals';
import { chooseTls } from '../../../src/plan/provider/smtp-tls.ts';
import {
  changedFields,
  checkSmtpParameters,
  hasSteps,
  planSmtp,
  planSmtpCleanup,
} from '../../../src/plan/provider/smtp.ts';

const wanted = {
  host: 'mail.example.com:587',
  user: 'ops',
  senderAddress: 'no-reply@example.com',
  senderName: 'Ops',
  replyToAddress: '',
  tls: true,
  description: '[authloom owner password1]',
};

/** `new` is as wanted, `old` is ours and is not, and `theirs` is someone else's. A star marks the active one. */
const providers = (list: string) =>
  list
    .split(' ')
    .filter(Boolean)
    .map((word) => ({
      ...wanted,
      ...(!word.startsWith('new') && { description: '[authloom owner password0]' }),
      id: word.replace('*', ''),
      active: word.endsWith('*'),
      ours: !word.startsWith('theirs'),
    }));

describe('the plan', () => {
  function plan(list: string, options: object = {}) {
    const planned = planSmtp({
      wanted,
      setActive: true,
      providers: providers(list),
      policies: ['*'],
      ...options,
    });
    const { keep, activate, obsolete } = planned;
    const steps = [
      !keep && 'add',
      activate && 'activate',
      ...obsolete.map(({ id }) => `remove ${id}`),
    ].filter(Boolean);
    expect(hasSteps(planned)).toBe(steps.length > 0);
    return steps.join(', ');
  }

  test.each<[string, string, string, object?]>([
    ['starts from nothing', '', 'add, activate'],
    ['leaves a converged provider', 'new* theirs', ''],
    ['rotates', 'old*', 'add, activate, remove old'],
    ['goes on after the add', 'old* new', 'activate, remove old'],
    ['goes on after the activation', 'old new*', 'remove old'],
    ['keeps the active one of two twins', 'new1 new2*', 'remove new1'],
    ['reactivates', 'new theirs*', 'activate'],
    ["never removes someone else's", 'theirs*', 'add, activate'],
    ['only adds without setActive', 'theirs*', 'add', { setActive: false }],
    ['keeps the mail going without setActive', 'old*', 'add, activate, remove old', { setActive: false }],
    ['changes nothing without Update', 'old', '', { policies: ['Observe', 'Create'] }],
  ])('%s', (_, list, steps, options = {}) => expect(plan(list, options)).toBe(steps));

  test('waits for a provider that it may not create', () => {
    expect(() => plan('theirs*', { policies: ['Observe'] })).toThrow(
      expect.objectContaining({ reason: 'NotInZitadel' }),
    );
  });
});

test.each([
  ['gives the mail back', 'new* theirs', 'theirs', ['new']],
  ['leaves a third that has taken over', 'new theirs theirs2*', undefined, ['new']],
  ['copes with the earlier one being gone', 'new* old', undefined, ['new', 'old']],
])('the clean-up %s', (_, list, reactivated, removed) => {
  const { reactivate, remove } = planSmtpCleanup({ providers: providers(list), displaced: 'theirs' });
  expect([reactivate?.id, remove.map(({ id }) => id)]).toEqual([reactivated, removed]);
});

test.each([
  [{}, []],
  [{ host: 'other:25', tls: false }, ['host', 'tls']],
  [{ description: '[authloom owner password0]' }, ['password']],
  [{ description: 'Note [authloom owner password1]' }, ['description']],
])('a provider with %j differs in %j', (changes, fields) => {
  expect(changedFields({ ...wanted, ...changes }, wanted)).toEqual(fields);
});

describe('the parameters', () => {
  test.each([
    { host: '[::1]:25' },
    { senderName: 'Zoë "Z" <Ops>' },
    { replyToAddress: 'a+b@example.com' },
    { user: undefined },
  ])('may have %j', (changes) => expect(() => checkSmtpParameters({ ...wanted, ...changes })).not.toThrow());

  test.each([
    ['host', 'mail.example.com'],
    ['host', 'smtp://mail.example.com:25'],
    ['senderName', ' '],
    ['senderName', 'Ops\nBcc: all@example.com'],
    ['senderName', 'x'.repeat(201)],
    ['senderAddress', 'Ops <ops@example.com>'],
    ['senderAddress', 'a@example.com, b@example.com'],
    ['replyToAddress', 'a@example.com\r\n'],
    ['user', 'ops\0'],
  ])('stall on the %s %j', (field, value) => {
    expect(() => checkSmtpParameters({ ...wanted, [field]: value })).toThrow(
      expect.objectContaining({
        handling: 'stall',
        message: expect.stringContaining(`spec.forProvider.${field} `),
      }),
    );
  });
});

describe('with tls left out', () => {
  const choose = (host: string, offer: any, facts = {}) =>
    chooseTls({ host, offer, hasPassword: true, plaintextInUse: false, ...facts });

  test.each<[string, string, object, boolean]>([
    ['mail.example.com:587', 'tls', { plaintextInUse: true }, true],
    ['127.0.0.1:25', 'tls', {}, true],
    ['mail.example.com:587', 'unreachable', {}, true],
    ['relay.mail.svc:25', 'none', {}, false],
    ['[::1]:25', 'unreachable', {}, false],
    ['mail.example.com:25', 'none', { hasPassword: false }, false],
    ['relay.mail.svc:25', 'untrusted', { hasPassword: false, plaintextInUse: true }, false],
  ])('%s, which shows %s %j, gets tls: %s', (host, offer, facts, tls) =>
    expect(choose(host, offer, facts)).toBe(tls),
  );

  test.each<[string, string, object]>([
    ['mail.example.com:25', 'none', {}],
    ['relay.mail.svc:25', 'untrusted', {}],
    ['mail.example.com:587', 'unreachable', { plaintextInUse: true }],
  ])('%s, which shows %s %j, is for the user to decide', (host, offer, facts) => {
    expect(() => choose(host, offer, facts)).toThrow(expect.objectContaining({ reason: 'SmtpTlsUnclear' }));
  });
});
