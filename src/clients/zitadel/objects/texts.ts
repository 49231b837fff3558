import { stall } from '../../../api/problem.ts';
import type { Value, Values } from '../../../api/provider/fields.ts';
import { TEXTS, type MessageName, type TextKind } from '../../../api/provider/objects/texts.ts';
import { isValues } from '../../../api/provider/values.ts';
import type { Zitadel } from '../zitadel.ts';
import { inEither, inInstance, inOrganization } from './by-name.ts';
import type { Calls, Served } from './calls.ts';
import { fromJson, toJson } from './messages.ts';
import { management, present, unlessGoneFrom } from './services.ts';
import { editedSinceSetup, requireOrganization, resetting, type Setting } from './setting.ts';

/** Replaces all of it: a text that `json` leaves out is reset. */
function setTexts(
  zitadel: Zitadel,
  message: MessageName | undefined,
  json: Values,
  orgId?: string,
): Promise<unknown> {
  if (!message) return inEither(zitadel, 'setCustomLoginText', json, orgId);
  if (!orgId) return inInstance(zitadel, `setDefault${message}MessageText`, json);
  const method =
    message === 'InviteUser' ||
    message === 'DomainClaimed' ||
    message === 'PasswordChange' ||
    message === 'PasswordlessRegistration'
      ? (`setCustom${message}MessageCustomText` as const)
      : (`setCustom${message}MessageText` as const);
  return inOrganization(zitadel, method, json, orgId);
}

const hasText = (value?: Value): boolean =>
  isValues(value) ? Object.values(value).some(hasText) : Boolean(value);

function textCalls({ message, kind }: TextKind): Calls<Setting> {
  const { orgId: scope, language: _language, ...texts } = kind.fields;

  /** With no texts of its own, Zitadel sends those that are in force. With any, it sends only those. */
  async function ownTexts(zitadel: Zitadel, { language, orgId }: Setting): Promise<Values | undefined> {
    const method = message ? (`getCustom${message}MessageText` as const) : 'getCustomLoginTexts';
    const own = present((await inEither(zitadel, method, { language }, orgId)).customText) as Values;
    return own.isDefault ? undefined : own;
  }

  async function write(zitadel: Zitadel, wanted: Setting): Promise<void> {
    await setTexts(zitadel, message, toJson(kind.fields, wanted), wanted.orgId);
  }

  return {
    async get(zitadel, at) {
      const own = await unlessGoneFrom(zitadel, at, ownTexts(zitadel, at));
      return own && { values: { ...fromJson(texts, own), language: at.language, orgId: at.orgId } };
    },
    async check(zitadel, wanted, found) {
      if (found) return;
      if (!Object.keys(texts).some((name) => hasText(wanted[name])))
        throw stall(
          'InvalidSpec',
          'forProvider has no text for Zitadel to store. Set one, or delete this resource.',
        );
      await requireOrganization(zitadel, wanted);
    },
    create: write,
    update: write,
    delete(zitadel, { language, orgId }) {
      const name = message ? (`${message}Message` as const) : 'Login';
      return inEither(zitadel, `resetCustom${name}TextToDefault`, { language }, orgId);
    },
    list: {
      in: scope && 'orgId',
      async all(zitadel, { orgId }) {
        const { languages } = await management(zitadel).getSupportedLanguages({}, { orgId });
        const edited = orgId ? () => true : await editedSinceSetup(zitadel);
        const customised: Setting[] = [];
        for (const language of languages) {
          const own = await ownTexts(zitadel, { language, orgId });
          if (own && edited(own) && hasText(fromJson(texts, own) as Values))
            customised.push({ language, orgId });
        }
        return customised;
      },
    },
  };
}

export const calls: Served[] = TEXTS.map((text) => [text.kind.key, resetting(textCalls(text))]);
