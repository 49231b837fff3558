import { describe, expect, test } from '@jest/globals';
import { verdictsOn } from '../../../cli/plan/verdict.ts';
import { retry, stall, wait, waitFor } from '../../../src/api/problem.ts';
import { resource } from '../../../src/api/resource.ts';
import { scrub } from '../../../src/clients/secrecy.ts';
import { needsPass } from '../../../src/plan/drift.ts';
import { blockedBy, firstOf, summaryOf } from '../../../src/plan/plan.ts';
import { timesRun } from '../../../src/plan/repeats.ts';
import { requireNoOtherModule } from '../../../src/plan/secret-owners.ts';
import { shownPlan } from '../../../src/plan/shown.ts';

const step: any = { activity: 'set', verb: 'update', system: 'Zitadel', target: 'the app' };

test.each<[string, object, string]>([
  ['a listed field has its values', { field: 'uris', from: ['a'], to: [] }, 'uris ["a"] → []'],
  ['so has one below it', { field: 'uris.first', to: 'a' }, 'uris.first unset → "a"'],
  ['any other is only named', { field: 'urisSecret', from: 'a', to: 'b' }, 'urisSecret'],
  ['a password in a URL is hidden', { field: 'uris', to: 'https://me:pw@host' }, 'https://me:[hidden]@host'],
  ['a value that is costly to scrub is cut first', { field: 'uris', to: '://:eyJ-'.repeat(120_000) }, '…'],
  ['a long value is cut', { field: 'uris', to: 'x'.repeat(1e6) }, `${'x'.repeat(299)}…`],
])('of a change, %s', (_, change, text) => {
  const { steps } = shownPlan({ steps: [{ ...step, changes: [change] }] }, { shows: ['uris'], scrub });
  expect(summaryOf(steps![0]!)).toContain(text);
  expect(JSON.stringify(steps).length).toBeLessThan(500);
});

test('a stall does not leave a later problem that may pass unattended', () => {
  expect(firstOf([stall('Wrong', ''), retry('Down', ''), wait('Far', '', 500)]).facts).toMatchObject({
    reason: 'Wrong',
    pollMs: 500,
  });
});

test('steps that never stay run a handful of times in eight seconds, however often they are planned', () => {
  let last: any;
  for (let now = 0; now < 8000; now += 48) {
    try {
      last = { steps: 'same', times: timesRun(last, 'same', now) + 1, at: now };
    } catch (error) {
      expect(error).toMatchObject({ reason: 'NotConverging' });
    }
  }
  expect(last.times).toBe(6);
  expect([timesRun(last, 'other', 8000), timesRun(last, 'same', 600_000)]).toEqual([0, 0]);
});

test.each<[string, object, boolean]>([
  ['nothing', { now: { status: { id: '1', gone: null } } }, false],
  ['a step', { steps: [step] }, true],
  ['a problem', blockedBy(wait('Far', '')), true],
  ['a changed field', { afterwards: { status: { id: '2' } } }, true],
  ['a new condition', { now: { conditions: { Expiring: { status: 'True', reason: 'Soon' } } } }, true],
  ['a new label', { now: { labels: { a: 'b' } } }, true],
])('the sweep, for a plan with %s', (_, plan, needed) => {
  const conditions = [{ type: 'Ready', status: 'True', reason: 'Reconciled' }];
  expect(needsPass({ metadata: {}, status: { id: '1', conditions } } as any, plan)).toBe(needed);
});

test("no module takes over another's Secret", () => {
  const secret: any = { metadata: { name: 'creds', annotations: { 'authloom.io/created-for': 'uid' } } };
  expect(() => requireNoOtherModule({ module: 'zitadel' } as any, secret)).toThrow(
    /creds is written for a NATS/,
  );
  expect(() => requireNoOtherModule({ module: 'nats' } as any, secret)).not.toThrow();
});

describe('authloom plan takes a wait for an error', () => {
  const kind = resource('example.com/v1', 'Widget');
  const asked = (name: string, plan: object, own?: object): any => ({
    kind,
    object: { metadata: { name, namespace: 'a' } },
    purpose: 'apply',
    inputs: {},
    plan,
    own,
  });
  const waiting = (key: string) => asked('child', blockedBy(waitFor(key, 'Missing', 'It is missing.')), step);

  test.each<[string, any[], boolean]>([
    ['if nothing will end it', [waiting('Widget.example.com/a/typo'), asked('parent', {}, step)], true],
    [
      'not if the files make that object',
      [waiting('Widget.example.com/a/parent'), asked('parent', {}, step)],
      false,
    ],
    [
      'not if another object will',
      [waiting('Secret/a/made'), asked('parent', { makes: ['Secret/a/made'] })],
      false,
    ],
    [
      'not if that object waits for one that they make',
      [
        waiting('Widget.example.com/a/middle'),
        asked('middle', blockedBy(waitFor('Widget.example.com/a/parent', 'Missing', ''))),
        asked('parent', {}, step),
      ],
      false,
    ],
    [
      'if a server is down, even for a new object',
      [asked('new', blockedBy(wait('Down', 'It is down.')), step)],
      true,
    ],
  ])('%s', (_, all, isError) => expect(verdictsOn(all)[0]!.error !== undefined).toBe(isError));
});
