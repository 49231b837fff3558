// For any sequence of specs: carrying out each plan on a model of the outside system leaves nothing to plan.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decodeJwt, issueCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { releaseAction } from '../../../src/plan/authstack/revisions.ts';
import { planAccount } from '../../../src/plan/nats/account.ts';
import { differences } from '../../../src/plan/nats/compare.ts';
import { planCreds, userClaimsOf } from '../../../src/plan/nats/user.ts';
import { SEED } from '../../faults/support/seed.ts';

const metadata = { name: 'shop', namespace: 'team' };
const some = <T>(...values: T[]) => fc.array(fc.constantFrom(...values), { maxLength: 4 });
const partly = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
const text = fc.string({ unit: 'grapheme', maxLength: 8 });

function forAnyEdits<Spec>(spec: fc.Arbitrary<Spec>, check: (specs: Spec[]) => void) {
  fc.assert(fc.property(fc.array(spec, { minLength: 1, maxLength: 6 }), check), { seed: SEED, numRuns: 100 });
}

test('Helm runs once for each change of the chart or the values, and again after a failure', () => {
  const edit = fc.record({
    chartVersion: fc.constantFrom('9.34.1', 'v9.34.1', '9.35.0'),
    values: fc.constantFrom({ a: 1, b: [2] }, { b: [2], a: 1 }, { a: 2 }),
    failures: fc.nat(2),
  });
  forAnyEdits(edit, (edits) => {
    const revisions: any[] = [];
    for (const { failures, ...wanted } of edits) {
      const wish = { ...wanted, release: 'shop', policies: ['*'] };
      const chart = { name: 'zitadel', version: wish.chartVersion.replace('v', '') };
      for (let run = 0; releaseAction(wish, revisions); run++) {
        expect(run).toBeLessThanOrEqual(failures);
        const values = JSON.parse(JSON.stringify(wish.values));
        revisions.push({ status: run < failures ? 'failed' : 'deployed', chart, values });
      }
      expect(revisions.at(-1)).toEqual({ status: 'deployed', chart, values: wish.values });
    }
  });
});

const limit = fc.constantFrom(-1, 0, 1, 1000);
const subjects = partly({ allow: some('a.>', 'b.*', 'c'), deny: some('a.b', 'd') });
const signer = createKey('account');

test('the creds issued for a User are kept, and its key outlasts every edit', () => {
  const spec = partly({
    displayName: text,
    expiresAt: fc.constantFrom('2040-01-01T00:00:00Z', '2041-01-01T00:00:00.5+02:00'),
    permissions: partly({ pub: subjects, sub: subjects, resp: partly({ max: fc.nat(2), ttl: fc.nat(2) }) }),
    natsLimits: partly({ subs: limit, data: limit, payload: limit }),
    userLimits: partly({ src: some('10.0.0.0/8', '::1/128') }),
  });
  const key = createKey('user');
  const context = { revocations: {}, now: 0 };
  forAnyEdits(spec, (specs) => {
    let current: any;
    for (const spec of specs) {
      const wanted = { ...userClaimsOf({ metadata, spec } as any, signer.publicKey), iss: signer.publicKey };
      const plan = planCreds(current, wanted, context);
      if (plan.action === 'issue') {
        expect(plan.keepKey).toBe(current !== undefined);
        current = decodeJwt(issueCreds(wanted, key, signer).jwt);
      }
      expect(planCreds(current, wanted, context)).toEqual({ action: 'keep' });
    }
  });
});

test("an Account's JWT, read back, differs in nothing from its plan", () => {
  const operator = createKey('operator');
  const rule = fc.record({
    subject: fc.constantFrom('a.>', 'b.*', 'c'),
    type: fc.constantFrom('stream', 'service'),
  });
  const spec = partly({
    displayName: text,
    natsLimits: partly({ subs: limit, data: limit, payload: limit }),
    accountLimits: partly({ conn: limit }),
    exports: fc.uniqueArray(rule, { selector: ({ subject }) => subject }),
  });
  const inputs = {
    id: signer.publicKey,
    signingKeys: [],
    imports: [],
    exportChildren: [],
    importChildren: [],
  };
  forAnyEdits(spec, (specs) => {
    let live: any;
    for (const spec of specs) {
      const { claims } = planAccount({ metadata, spec } as any, inputs);
      const wanted = { ...claims, iss: operator.publicKey };
      const pushed: any = decodeJwt(signJwt('account', claims, operator));
      if (!live || differences(live, wanted).length > 0) live = pushed;
      expect(differences(live, wanted)).toEqual([]);
      expect(live.nats.limits).toEqual(pushed.nats.limits);
    }
  });
});
