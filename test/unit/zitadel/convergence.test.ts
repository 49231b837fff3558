// For any sequence of specs: carrying out each plan on a model of Zitadel leaves nothing to plan.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { Step } from '../../../src/api/plan.ts';
import { SECOND_FACTORS, loginSettings, planLoginPolicy } from '../../../src/plan/zitadel/login.ts';
import { planDomain } from '../../../src/plan/zitadel/organization.ts';
import { planProject, projectSettings } from '../../../src/plan/zitadel/project.ts';
import { SEED } from '../../faults/support/seed.ts';

const metadata = { name: 'shop' };
const some = <T>(...values: T[]) => fc.array(fc.constantFrom(...values), { maxLength: 4 });
const partly = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
const holding = (values: any) => ({ parent: {}, found: { ids: {}, values } });
const writesOf = (steps: Step[] = []) =>
  steps.map(({ activity, args }): any => ({ name: activity, ...(args as object) }));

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
        const plan = planProject(project, holding(seen));
        for (const { name, item } of writesOf(plan.steps)) {
          if (name === 'updateProject') seen = { ...seen, ...projectSettings(project) };
          if (name === 'addProjectRole') seen.roles = [...seen.roles, item!];
          if (name === 'removeProjectRole') seen.roles = seen.roles.filter((role) => role !== item);
        }
        status = { roles: plan.afterwards!.status!.roles ?? undefined };
        expect(planProject({ ...project, status }, holding(seen)).steps).toEqual([]);
      }
      const unlisted = specs.some(({ roles }) => roles) ? [] : ['by-hand'];
      expect(seen.roles.sort()).toEqual([...new Set(specs.at(-1).roles ?? unlisted)].sort());
    },
  );
});

test('a role or a login link goes with its list, even if the pass that added it failed', () => {
  const { status } = planProject({ metadata, spec: { roles: ['a'] } } as any, { parent: {} }).now!;
  const seen = { ...projectSettings({ metadata, spec: {} } as any), roles: ['a', 'by-hand'] };
  expect(planProject({ metadata, spec: {}, status } as any, holding(seen)).steps).toMatchObject([
    { args: { item: 'a' } },
  ]);

  const login: any = { ...loginSettings({ spec: {} } as any), secondFactors: [], idpIds: [] };
  const linking = planLoginPolicy({ spec: { idpProviders: ['x'] } } as any, new Map([['1', 'x']]), login);
  const { steps } = planLoginPolicy({ spec: {}, status: linking.now!.status } as any, new Map(), {
    ...login,
    idpIds: ['1', '2'],
  });
  expect(steps).toMatchObject([{ activity: 'unlinkIdentityProvider', args: { ids: { idpId: '1' } } }]);
});

test('an Organization has its last domain and no earlier one', () => {
  const domain = fc.option(fc.constantFrom('a.example', ' A.example', 'b.example'), { nil: undefined });
  forAnyEdits(fc.record({ domain }), (specs) => {
    let status: any = {};
    const seen = { domains: [{ name: 'own.example', primary: true }] };
    for (const spec of specs) {
      const plan = planDomain({ metadata, spec, status } as any, seen.domains);
      status = { ...status, ...plan.afterwards?.status };
      for (const { name, item } of writesOf(plan.steps)) {
        if (name === 'removeOrganizationDomain')
          seen.domains = seen.domains.filter((one) => one.name !== item);
        if (name !== 'addOrganizationDomain') continue;
        seen.domains.push({ name: item!, primary: false });
        status.domain = item;
      }
      expect(planDomain({ metadata, spec, status } as any, seen.domains).steps).toEqual([]);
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
      for (const { name, item, ids } of writesOf(steps)) {
        if (name === 'updateLoginPolicy') settings = { ...settings, ...loginSettings({ spec } as any) };
        if (name === 'addSecondFactor') factors.add(SECOND_FACTORS.indexOf(item!));
        if (name === 'removeSecondFactor') factors.delete(SECOND_FACTORS.indexOf(item!));
        if (name === 'linkIdentityProvider') links.add(ids!.idpId!);
        if (name === 'unlinkIdentityProvider') links.delete(ids!.idpId!);
      }
      status = { idpIds: afterwards!.status!.idpIds ?? undefined };
      expect(plan().steps).toEqual([]);
      expect(links).toEqual(new Set(spec.idpProviders));
      if (spec.mfaType) expect(factors.has(2)).toBe(/u2f/i.test(spec.mfaType));
    }
  });
});
