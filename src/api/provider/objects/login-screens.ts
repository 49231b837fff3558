// The fields of the two kinds of login texts.
import { group, text, type Field, type Fields } from '../fields.ts';

const SCREENS = {
  emailVerificationDoneText: 'title description cancelButtonText loginButtonText nextButtonText',
  emailVerificationText: 'title description codeLabel nextButtonText resendButtonText',
  externalRegistrationUserOverviewText:
    'title description backButtonText emailLabel firstnameLabel languageLabel lastnameLabel nextButtonText nicknameLabel phoneLabel privacyConfirm privacyLinkText tosAndPrivacyLabel tosConfirm tosLinkText usernameLabel tos_confirm_and',
  externalUserNotFoundText:
    'title description autoRegisterButtonText linkButtonText privacyConfirm privacyLinkText tosAndPrivacyLabel tosConfirm tosLinkText tos_confirm_and',
  footerText: 'help privacyPolicy supportEmail tos',
  initMfaDoneText: 'title description cancelButtonText nextButtonText',
  initMfaOtpText: 'title description cancelButtonText codeLabel descriptionOtp nextButtonText secretLabel',
  initMfaPromptText: 'title description nextButtonText otpOption skipButtonText u2fOption',
  initMfaU2FText: 'title description errorRetry notSupported registerTokenButtonText tokenNameLabel',
  initPasswordDoneText: 'title description cancelButtonText nextButtonText',
  initPasswordText:
    'title description codeLabel newPasswordConfirmLabel newPasswordLabel nextButtonText resendButtonText',
  initializeDoneText: 'title description cancelButtonText nextButtonText',
  initializeUserText:
    'title description codeLabel newPasswordConfirmLabel newPasswordLabel nextButtonText resendButtonText',
  linkingUserDoneText: 'title description cancelButtonText nextButtonText',
  linkingUserPromptText: 'title description linkButtonText otherButtonText',
  loginText:
    'title description descriptionLinkingProcess externalUserDescription loginNameLabel loginNamePlaceholder nextButtonText registerButtonText titleLinkingProcess userMustBeMemberOfOrg userNamePlaceholder',
  logoutText: 'title description loginButtonText',
  mfaProvidersText: 'chooseOther otp u2f',
  passwordChangeDoneText: 'title description nextButtonText',
  passwordChangeText:
    'title description cancelButtonText expiredDescription newPasswordConfirmLabel newPasswordLabel nextButtonText oldPasswordLabel',
  passwordResetDoneText: 'title description nextButtonText',
  passwordText:
    'title description backButtonText confirmation hasLowercase hasNumber hasSymbol hasUppercase minLength nextButtonText passwordLabel resetLinkText',
  passwordlessPromptText:
    'title description descriptionInit nextButtonText passwordlessButtonText skipButtonText',
  passwordlessRegistrationDoneText: 'title description cancelButtonText descriptionClose nextButtonText',
  passwordlessRegistrationText:
    'title description errorRetry notSupported registerTokenButtonText tokenNameLabel',
  passwordlessText: 'title description errorRetry loginWithPwButtonText notSupported validateTokenButtonText',
  registrationOptionText: 'title description externalLoginDescription loginButtonText userNameButtonText',
  registrationOrgText:
    'title description emailLabel firstnameLabel lastnameLabel orgnameLabel passwordConfirmLabel passwordLabel privacyConfirm privacyLinkText saveButtonText tosAndPrivacyLabel tosConfirm tosLinkText usernameLabel tos_confirm_and',
  registrationUserText:
    'title description backButtonText descriptionOrgRegister emailLabel firstnameLabel genderLabel languageLabel lastnameLabel nextButtonText passwordConfirmLabel passwordLabel privacyConfirm privacyLinkText tosAndPrivacyLabel tosConfirm tosLinkText usernameLabel tos_confirm_and',
  selectAccountText:
    'title description descriptionLinkingProcess otherUser sessionStateActive sessionStateInactive titleLinkingProcess userMustBeMemberOfOrg',
  successLoginText: 'title autoRedirectDescription nextButtonText redirectedDescription',
  usernameChangeDoneText: 'title description nextButtonText',
  usernameChangeText: 'title description cancelButtonText nextButtonText usernameLabel',
  verifyMfaOtpText: 'title description codeLabel nextButtonText',
  verifyMfaU2FText: 'title description errorRetry notSupported validateTokenText',
};

/** `initMfaOtpText` is "init MFA OTP". */
const inWords = (name: string): string =>
  name
    .replace(/(?<=.)Text$/, '')
    .replace(/U2F/, 'U2f')
    .replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    .replace(/\b(mfa|otp|u2f|tos)\b/g, (word) => word.toUpperCase());

const GONE = 'Zitadel no longer has it, so it is ignored.';

function textOn(screen: string, name: string): Field {
  if (name === 'tos_confirm_and') return text(GONE, { ignored: true });
  // Zitadel stores and shows this one, but leaves it out of its replies.
  const unread = screen === 'registrationOptionText' && name === 'loginButtonText';
  return text(`Its ${inWords(name)} text.`, { unread });
}

function screenOf(screen: string, names: string): Field {
  const texts = Object.fromEntries(names.split(' ').map((name) => [name, textOn(screen, name)]));
  return screen === 'linkingUserPromptText'
    ? group(GONE, texts, { ignored: true })
    : group(`The "${inWords(screen)}" part of the login.`, texts, { as: screen.replace('U2F', 'U2f') });
}

export const LOGIN_SCREENS: Fields = Object.fromEntries(
  Object.entries(SCREENS).map(([screen, names]) => [screen, screenOf(screen, names)]),
);
