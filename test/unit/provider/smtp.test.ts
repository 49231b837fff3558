import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DISPLACED, EXTERNAL_NAME } from '../../../src/api/provider/kinds.ts';
import { planSmtpRemoval, planSmtpWithdrawal } from '../../../src/plan/provider/smtp-cleanup.ts';
import { planSmtp } from '../../../src/plan/provider/smtp-config.ts';
import { chooseTls } from '../../../src/plan/provider/smtp-tls.ts';
import { checkSmtpParameters, displayName, smtpChanges } from '../../../src/plan/provider/smtp.ts';
import { SEED } from '../../faults/support/seed.ts';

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

const config = ({ setActive = true, policies = ['*'], annotations = {}, id }: any = {}): any => ({
  metadata: { annotations },
  spec: { managementPolicies: policies, forProvider: { setActive } },
  status: { atProvider: { id } },
});

describe('the plan', () => {
  const plan = (list: string, options?: object) =>
    planSmtp(config(options), { wanted, providers: providers(list) });
  const WORDS = { create: 'add', update: 'activate' };
  const told = (steps: any[] = []) =>
    steps.flatMap(({ job }) => job.map(({ verb, args }) => WORDS[verb] ?? `remove ${args.id}`)).join(', ');
  const createOnly = ['Observe', 'Create'];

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
    ['changes nothing without Update', 'old', '', { policies: createOnly }],
    ['nor reactivates', 'new theirs*', '', { policies: createOnly, id: 'new' }],
    ['but finishes a creation', 'new theirs*', 'activate', { policies: createOnly }],
  ])('%s', (_, list, steps, options = {}) => expect(told(plan(list, options).steps)).toBe(steps));

  test('waits for a provider that it may not create, and says what is held back', () => {
    const { problems, heldBack } = plan('theirs*', { policies: ['Observe'] });
    expect([problems![0]!.reason, told(heldBack)]).toEqual(['NotInZitadel', 'add, activate']);
  });

  test("takes someone else's provider only if it is adopted", () => {
    const { steps, problems, heldBack } = plan('theirs*', { annotations: { [EXTERNAL_NAME]: 'theirs' } });
    expect([steps, problems![0]!.reason, heldBack![0]!.verb]).toEqual([
      undefined,
      'AdoptionRequired',
      'adopt',
    ]);
  });

  test.each<[string, object, string | false]>([
    ['', {}, 'first'],
    ['old*', {}, 'sameAccount'],
    ['new theirs*', {}, 'sameAccount'],
    ['theirs*', { setActive: false }, 'inactive'],
    ['old new*', {}, false],
  ])('given %j and %j, tries the settings as: %s', (list, options, change) => {
    const { args }: any = plan(list, options).steps![0];
    expect(args.tryLogin && args.change).toBe(change);
  });

  test('records that it may have providers also when it displaces none', () => {
    expect(plan('old*').steps![0]!.args).toMatchObject({ displaced: '' });
  });
});

test('wherever switches are cut short, one provider is active, and the next pass leaves one of its own', () => {
  const edit = fc.record({
    senderName: fc.constantFrom('A', 'B', 'C'),
    setActive: fc.boolean(),
    cutAfter: fc.nat(4),
  });
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 6 }), (edits) => {
    let listed = providers('theirs*');
    const last = { ...edits.at(-1)!, cutAfter: Infinity };
    const planFor = ({ senderName, setActive }) =>
      planSmtp(config({ setActive }), { wanted: { ...wanted, senderName }, providers: listed }).steps ?? [];
    for (const [at, one] of [...edits, last].entries()) {
      const [{ job = [], args }]: any[] = [...planFor(one), {}];
      const id = args?.keep ?? String(at);
      for (const action of job.slice(0, one.cutAfter)) {
        if (action.verb === 'create') listed.push({ ...args.wanted, id, active: false, ours: true });
        if (action.verb === 'update') listed = listed.map((old) => ({ ...old, active: old.id === id }));
        if (action.verb === 'delete') listed = listed.filter((provider) => provider.id !== action.args.id);
        expect(listed.filter(({ active }) => active)).toHaveLength(1);
      }
    }
    expect(planFor(last)).toEqual([]);
    expect(listed).toMatchObject([{ id: 'theirs' }, { senderName: last.senderName }]);
  });
  fc.assert(property, { seed: SEED, numRuns: 200 });
});

test.each([
  ['gives the mail back, and only then removes', 'new* theirs', ['update theirs!', 'delete new']],
  ['leaves a third that has taken over', 'new theirs theirs2*', ['delete new!']],
  ['copes with the earlier one being gone', 'new* old', ['delete new!', 'delete old!']],
])('the clean-up %s', (_, list, steps) => {
  const told = (planner: typeof planSmtpRemoval) =>
    planner(config({ annotations: { [DISPLACED]: 'theirs' } }), providers(list)).steps!.map(
      ({ verb, args, revokes }: any) => `${verb} ${args.id}${revokes ? '!' : ''}`,
    );
  expect(told(planSmtpWithdrawal)).toEqual(steps);
  expect(told(planSmtpRemoval)).toEqual(steps.map((step) => step.replace('!', '')));
});

test.each([
  [{}, []],
  [{ host: 'other:25', tls: false }, ['host', 'tls']],
  [{ description: '[authloom owner password0]' }, ['password']],
  [{ description: 'Note [authloom owner password1]' }, ['description']],
])('a provider with %j differs in %j', (changes, fields) => {
  expect(smtpChanges(wanted, { ...wanted, ...changes }).map(({ field }) => field)).toEqual(fields);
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
    ['senderName', ','.repeat(199)],
    ['host', 'mail.example.com:99999'],
    ['senderAddress', 'ops(eu)@example.com'],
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

test.each([
  ['Widgets, Ltd', '"Widgets, Ltd"'],
  ['Ops <EU>', '"Ops <EU>"'],
  ['The "Shop" \\ Co', '"The \\"Shop\\" \\\\ Co"'],
  ['"A" and "B"', '"\\"A\\" and \\"B\\""'],
  ['"Widgets, Ltd"', '"Widgets, Ltd"'],
  ['Zoë, Ltd', 'Zoë, Ltd'],
  ['auth.example.com', 'auth.example.com'],
])('Zitadel gets the sender name %s as %s', (name, sent) => expect(displayName(name)).toBe(sent));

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
