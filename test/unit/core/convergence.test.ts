// For any sequence of specs: carrying out each plan on a model of the outside system leaves nothing to plan.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decodeJwt, issueCreds, signJwt } from '../../../src/clients/nats/jwt.ts';
import { createKey } from '../../../src/clients/nats/keys.ts';
import { releaseAction } from '../../../src/plan/authstack/revisions.ts';
import { planAccount } from '../../../src/plan/nats/account.ts';
import { differences } from '../../../src/plan/nats/compare.ts';
import { planCreds, userClaimsOf } from '../../../src/plan/nats/user.ts';
import { SECOND_FACTORS, loginSettings, planLoginPolicy } from '../../../src/plan/zitadel/login.ts';
import { planOrganization } from '../../../src/plan/zitadel/organization.ts';
import { planProject, projectSettings } from '../../../src/plan/zitadel/project.ts';
import { SEED } from '../../faults/support/seed.ts';

const metadata = { name: 'shop', namespace: 'team' };
const some = <T>(...values: T[]) => fc.array(fc.constantFrom(...values), { maxLength: 4 });
const partly = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
const text = fc.string({ unit: 'grapheme', maxLength: 8 });

function forAnyEdits<Spec>(spec: fc.Arbitrary<Spec>, check: (specs: Spec[]) => void) {
  fc.assert(fc.property(fc.array(spec, { minLength: 1, maxLength: 6 }), check), { seed: SEED, numRuns: 100 });
}

test('a Project has its last roles, and one made by hand only while no list was given', () => {
  forAnyEdits(
    partly({ roles: fc.oneof(some('a', 'b', 'c'), some('A', 'b', 'c')), assertRolesOnAuth: fc.boolean() }),
    (specs: any[]) => {
      let status = {};
      let seen = { ...projectSettings({ metadata, spec: {} } as any), roles: ['by-hand'] };
      for (const spec of specs) {
        const project: any = { metadata, spec, status };
        const plan = planProject(project, seen);
        for (const { name, item } of plan.steps) {
          if (name === 'updateProject') seen = { ...seen, ...projectSettings(project) };
          if (name === 'addProjectRole') seen.roles = [...seen.roles, item!];
          if (name === 'removeProjectRole') seen.roles = seen.roles.filter((role) => role !== item);
        }
        status = { roles: plan.afterwards!.roles ?? undefined };
        expect(planProject({ ...project, status }, seen).steps).toEqual([]);
      }
      const unlisted = specs.some(({ roles }) => roles) ? [] : ['by-hand'];
      expect(seen.roles.sort()).toEqual([...new Set(specs.at(-1).roles ?? unlisted)].sort());
    },
  );
});

test('a role or a login link goes with its list, even if the pass that added it failed', () => {
  const { status } = planProject({ metadata, spec: { roles: ['a'] } } as any);
  const seen = { ...projectSettings({ metadata, spec: {} } as any), roles: ['a', 'by-hand'] };
  expect(planProject({ metadata, spec: {}, status } as any, seen).steps).toMatchObject([{ item: 'a' }]);

  const login: any = { ...loginSettings({ spec: {} } as any), secondFactors: [], idpIds: [] };
  const linking = planLoginPolicy({ spec: { idpProviders: ['x'] } } as any, new Map([['1', 'x']]), login);
  const { steps } = planLoginPolicy({ spec: {}, status: linking.status } as any, new Map(), {
    ...login,
    idpIds: ['1', '2'],
  });
  expect(steps).toMatchObject([{ name: 'unlinkIdentityProvider', ids: { idpId: '1' } }]);
});

test('an Organization has its last domain and no earlier one', () => {
  const domain = fc.option(fc.constantFrom('a.example', ' A.example', 'b.example'), { nil: undefined });
  forAnyEdits(fc.record({ displayName: fc.constantFrom('Acme', ' Acme ', 'Other'), domain }), (specs) => {
    let status: any = {};
    const seen = { name: 'Acme', domains: [{ name: 'own.example', primary: true }] };
    for (const spec of specs) {
      const plan = planOrganization({ metadata, spec, status } as any, seen);
      status = { ...status, ...plan.afterwards };
      for (const { name, item } of plan.steps) {
        if (name === 'renameOrganization') seen.name = spec.displayName.trim();
        if (name === 'removeOrganizationDomain')
          seen.domains = seen.domains.filter((one) => one.name !== item);
        if (name !== 'addOrganizationDomain') continue;
        seen.domains.push({ name: item!, primary: false });
        status.domain = item;
      }
      expect(planOrganization({ metadata, spec, status } as any, seen).steps).toEqual([]);
    }
    const last = specs.at(-1)!.domain?.trim().toLowerCase();
    expect(seen.domains.map(({ name }) => name)).toEqual(['own.example', last].filter(Boolean));
  });
});

test('a LoginPolicy has its last factors and providers', () => {
  const spec = partly({
    allowRegister: fc.boolean(),
    passwordlessType: fc.constantFrom('allowed', 'notAllowed'),
    mfaType: fc.constantFrom('none', 'otp', 'u2f, otp', 'SECOND_FACTOR_TYPE_U2F'),
    idpProviders: some('a', 'b', 'c'),
  });
  forAnyEdits(spec, (specs: any[]) => {
    const [factors, links] = [new Set([1]), new Set<string>()];
    let [settings, status]: any[] = [{}, {}];
    for (const spec of specs) {
      const providers = new Map<string, string>(spec.idpProviders?.map((id: string) => [id, id]));
      const plan = () =>
        planLoginPolicy({ metadata, spec, status } as any, providers, {
          ...settings,
          secondFactors: [...factors],
          idpIds: [...links],
        });
      const { steps, afterwards } = plan();
      for (const { name, item, ids } of steps) {
        if (name === 'updateLoginPolicy') settings = { ...settings, ...loginSettings({ spec } as any) };
        if (name === 'addSecondFactor') factors.add(SECOND_FACTORS.indexOf(item!));
        if (name === 'removeSecondFactor') factors.delete(SECOND_FACTORS.indexOf(item!));
        if (name === 'linkIdentityProvider') links.add(ids!.idpId!);
        if (name === 'unlinkIdentityProvider') links.delete(ids!.idpId!);
      }
      status = { idpIds: afterwards!.idpIds ?? undefined };
      expect(plan().steps).toEqual([]);
      expect(links).toEqual(new Set(spec.idpProviders));
      if (spec.mfaType) expect(factors.has(2)).toBe(/u2f/i.test(spec.mfaType));
    }
  });
});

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
