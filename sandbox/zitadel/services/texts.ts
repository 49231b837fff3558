import { AdminServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/admin.js';
import { ManagementServiceDefinition } from '@zitadel/node/dist/api/generated/zitadel/management.js';
import { invalidArgument, notFound } from '../errors.ts';
import { permit } from '../permissions.ts';
import type { Call, Method } from '../rpc.ts';
import { implementInJson, INSTANCE, Setting, shown, type Json, type JsonHandler } from '../setting.ts';

const LANGUAGES = 'ar bg cs de en es fr hu id it ja ko mk nl pl pt ro ru sv tr uk zh'.split(' ');

export function requireLanguage(language: unknown): void {
  if (!LANGUAGES.includes(String(language))) throw invalidArgument('LANG-lg4DP', 'Language is not supported');
}

/** Of each message's texts there is a built-in one here, and no mail is sent with them. */
const BUILT_IN = { text: 'A built-in text.' };

const METHOD = /^(get|set|reset)(?:Custom|(?<=set)Default)(\w+Message|Login)(?:Custom)?Text/;

/** A new instance has texts of its own for these. */
const isSetUp = (name: string, language: unknown): boolean =>
  /^(Init|PasswordReset|PasswordChange|VerifyEmail|VerifyPhone|DomainClaimed)Message$/.test(name) &&
  (language === 'en' || language === 'de');

function handlersFor(
  name: string,
  ownerOf: (call: Call) => string,
  scope: string,
): Record<string, JsonHandler> {
  const settingOf = (language: unknown): Setting =>
    new Setting(
      `${name}Text.${String(language)}`,
      isSetUp(name, language) ? { text: 'A text from setup.' } : {},
    );
  /** Without texts, the instance's row stands for a reset. */
  const own = (language: unknown, call: Call, owner = ownerOf(call)): Json | undefined => {
    const held = settingOf(language).inForce(call.store, owner);
    return held.owner === owner && Object.keys(held.values).length > 0 ? shown(held, call) : undefined;
  };
  return {
    get({ language }, call) {
      permit(call, `${scope}policy.read`);
      const texts = own(language, call);
      if (texts) return { customText: { ...texts, isDefault: false } };
      const inForce = name === 'Login' ? {} : { ...BUILT_IN, ...own(language, call, INSTANCE) };
      return { customText: { ...inForce, isDefault: true } };
    },
    set({ language, linkingUserPromptText: _dropped, ...values }, call) {
      permit(call, `${scope}policy.write`);
      requireLanguage(language);
      // Zitadel never shows it again.
      delete (values.registrationOptionText as Json | undefined)?.loginButtonText;
      return void settingOf(language).put(call.store, { owner: ownerOf(call), values, parts: {} });
    },
    reset({ language }, call) {
      permit(call, `${scope}policy.delete`);
      const [ofOrg, ofInstance] =
        name === 'Login' ? ['Org-9ru44', 'INST-fru44'] : ['Org-3b8Jf', 'INSTANCE-fju90'];
      if (!own(language, call)) throw notFound(scope ? ofInstance : ofOrg, 'Text not found');
      return void settingOf(language).put(call.store, { owner: ownerOf(call), values: {}, parts: {} });
    },
  };
}

function methodsOf(
  service: Parameters<typeof implementInJson>[0],
  ownerOf: (call: Call) => string,
  scope: string,
): Method[] {
  const handlers = Object.keys(service.methods).flatMap((method) => {
    const [, verb = '', name] = METHOD.exec(method) ?? [];
    return name ? [[method, handlersFor(name, ownerOf, scope)[verb]]] : [];
  });
  return implementInJson(service, {
    ...(Object.fromEntries(handlers) as Record<string, JsonHandler>),
    getSupportedLanguages: () => ({ languages: LANGUAGES }),
  });
}

export const textMethods: Method[] = [
  ...methodsOf(AdminServiceDefinition, () => INSTANCE, 'iam.'),
  ...methodsOf(ManagementServiceDefinition, ({ orgId }) => orgId, ''),
];
