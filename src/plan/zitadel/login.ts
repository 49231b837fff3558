import { adopts } from '../../api/kind.ts';
import type { Plan, Step, Verb } from '../../api/plan.ts';
import type { IdentityProvider, LoginPolicy } from '../../api/zitadel/schema.ts';
import type { StepName } from '../../api/zitadel/steps.ts';
import { isOlder } from '../ownership.ts';
import { changesOf } from '../plan.ts';
import { oldestFirst } from './ids.ts';
import { setsDefault } from './policy.ts';
import { asSet, invalidSpec, planSet, step, synced, update, withAdded } from './steps.ts';
import { compare, requireNothingLost, type Difference, type Values } from './takeover.ts';

export interface LoginSettings extends Required<NonNullable<IdentityProvider['spec']['loginPolicy']>> {
  allowUsernamePassword: boolean;
  passwordlessType: number;
}

export interface SeenLogin extends LoginSettings {
  secondFactors: number[];
  idpIds: string[];
}

const TARGET = 'the login policy';
const PASSWORDLESS = ['not_allowed', 'allowed'];
/** By Zitadel's number. */
export const SECOND_FACTORS = ['none', 'otp', 'u2f', 'otp_email', 'otp_sms'];

/** Also takes Zitadel's own spellings, such as SECOND_FACTOR_TYPE_OTP and notAllowed. */
function choice(field: string, given: string, choices: string[]): string {
  const plain = (word: string): string =>
    word
      .toLowerCase()
      .replace(/^.*type_|[\s_-]/g, '')
      .replace(/^totp$/, 'otp');
  const found = choices.find((candidate) => plain(candidate) === plain(given));
  if (found) return found;
  throw invalidSpec(`spec.${field} has "${given.trim()}". Use one of ${choices.join(', ')}.`);
}

const switches = (from: LoginPolicy['spec']): Partial<LoginSettings> => ({
  allowRegister: from.allowRegister ?? false,
  allowExternalIdp: from.allowExternalIdp ?? false,
  hidePasswordReset: from.hidePasswordReset ?? false,
  disableLoginWithEmail: from.disableLoginWithEmail ?? false,
  disableLoginWithPhone: from.disableLoginWithPhone ?? false,
});

export const loginSettings = ({ spec }: LoginPolicy): Partial<LoginSettings> => ({
  ...switches(spec),
  allowUsernamePassword: spec.allowUsernamePassword ?? true,
  ...(spec.passwordlessType && {
    passwordlessType: PASSWORDLESS.indexOf(choice('passwordlessType', spec.passwordlessType, PASSWORDLESS)),
  }),
});

function secondFactorsOf({ spec: { mfaType } }: LoginPolicy): string[] | undefined {
  const words = mfaType ? mfaType.split(',') : undefined;
  return words?.map((word) => choice('mfaType', word, SECOND_FACTORS)).filter((word) => word !== 'none');
}

const factorNames = ({ secondFactors }: SeenLogin): string[] =>
  secondFactors.flatMap((number) => SECOND_FACTORS[number] ?? []);

/** As Zitadel starts. */
const PRESET: Values = {
  allowUsernamePassword: true,
  allowRegister: true,
  allowExternalIdp: true,
  passwordlessType: PASSWORDLESS.indexOf('allowed'),
  mfaType: ['otp', 'u2f'],
};

/** A new LoginPolicy may take away nothing that was set by neither Zitadel nor a provider's spec.loginPolicy. */
export function requireLoginKept(
  policy: LoginPolicy,
  { idpIds, providers }: { idpIds: string[]; providers: IdentityProvider[] },
  seen: SeenLogin,
): void {
  if (setsDefault(policy) || adopts(policy)) return;
  const added = providers
    .filter(({ spec, status }) => spec.loginPolicy && status?.origin)
    .flatMap((provider) => [
      ...Object.keys(providerLoginSettings(provider)),
      `idpProviders/${provider.status?.idpId}`,
    ]);
  const idpProviders = policy.spec.idpProviders && idpIds;
  const wanted = { ...loginSettings(policy), mfaType: secondFactorsOf(policy), idpProviders };
  const found = { ...seen, secondFactors: undefined, mfaType: factorNames(seen), idpProviders: seen.idpIds };
  requireNothingLost(policy, TARGET, compare(wanted, found, { added, preset: PRESET }));
}

/** `providers` has the name of each wanted provider by its ID. Ways in are opened before others are closed. */
export function planLoginPolicy(policy: LoginPolicy, providers: Map<string, string>, seen: SeenLogin): Plan {
  const { spec, status } = policy;
  const idpIds = spec.idpProviders && [...providers.keys()];
  const links = planSet(idpIds, seen.idpIds, status?.idpIds);
  const factors = planSet(secondFactorsOf(policy), factorNames(seen));
  const link = (verb: Verb, name: StepName, idpId: string): Step =>
    step(verb, name, `the login link of provider ${providers.get(idpId) ?? idpId}`, { ids: { idpId } });
  const factor = (verb: Verb, name: StepName, item: string): Step =>
    step(verb, name, `second factor ${item}`, { item });
  return {
    steps: [
      ...links.add.map((id) => link('create', 'linkIdentityProvider', id)),
      ...factors.add.map((item) => factor('create', 'addSecondFactor', item)),
      ...update('updateLoginPolicy', TARGET, loginSettings(policy), seen),
      ...factors.remove.map((item) => factor('delete', 'removeSecondFactor', item)),
      ...links.remove.map((id) => link('delete', 'unlinkIdentityProvider', id)),
    ],
    now: { status: { origin: 'Adopted', idpIds: withAdded(status?.idpIds, links.add) } },
    afterwards: { status: { idpIds: idpIds ? asSet(idpIds) : null } },
    ready: synced('The login policy is as the spec asks.'),
  };
}

export const providerLoginSettings = ({ spec }: IdentityProvider): Partial<LoginSettings> => {
  const uri = spec.loginPolicy?.defaultRedirectUri?.trim();
  return { ...switches(spec.loginPolicy ?? {}), ...(uri !== undefined && { defaultRedirectUri: uri }) };
};

export type ProviderLogin = Difference & { steps: Step[]; refused: string[] };

/** A provider's spec.loginPolicy applies to the settings that no LoginPolicy and no older provider holds. */
export function planProviderLogin(
  provider: IdentityProvider,
  { policy, providers }: { policy?: LoginPolicy; providers: IdentityProvider[] },
  seen: LoginSettings & { linked: boolean },
): ProviderLogin {
  const { name } = provider.metadata;
  const holders = oldestFirst(providers)
    .filter((peer) => peer.spec.loginPolicy && peer.metadata.name !== name && isOlder(peer, provider))
    .map((peer) => ({ by: `IdentityProvider ${peer.metadata.name}`, settings: providerLoginSettings(peer) }));
  if (policy) holders.unshift({ by: `LoginPolicy ${policy.metadata.name}`, settings: switches(policy.spec) });
  const refused: string[] = [];
  const ours = Object.entries(providerLoginSettings(provider)).filter(([field, value]) => {
    const holder = holders.find(({ settings }) => field in settings);
    if (holder && changesOf({ [field]: value }, holder.settings).length > 0)
      refused.push(`spec.loginPolicy.${field} is set otherwise by ${holder.by}.`);
    return !holder;
  });

  const listed = policy?.spec.idpProviders;
  if (listed && !listed.includes(name))
    refused.push(`The provider is not offered, since LoginPolicy ${policy.metadata.name} does not list it.`);
  const steps = update<LoginSettings>('updateLoginSettings', TARGET, Object.fromEntries(ours), seen);
  if (!listed && !seen.linked)
    steps.unshift(step('create', 'offerIdentityProvider', `the login link of provider ${name}`));
  return { steps, refused, ...compare(Object.fromEntries(ours), { ...seen }, { preset: PRESET }) };
}
