import type { Step } from '../plan.ts';
import type { Ids, StatusPatch } from './status.ts';

/** These are followed by what they act on, as in `createOIDCApp`, `addProjectRole` and `issueMachineKey`. */
type OfObject = 'create' | 'adopt' | 'update' | 'rename' | 'delete' | 'revert' | 'reset';
type OfPart = 'add' | 'remove' | 'grant' | 'issue' | 'write' | 'revoke' | 'link' | 'unlink' | 'offer';
type OfRecord = 'pass' | 'forget' | 'move' | 'claim';
export type StepName = `${OfObject | OfPart | OfRecord}${string}`;

/** A step names what it writes. Its activity takes the values from the resource. */
export interface StepArgs {
  /** Over the IDs of the resource's own object. */
  ids?: Ids;
  /** Which one, where there are several: a role, a domain, a key. */
  item?: string;
  /** What is taken away, in the form of `status.added`. */
  entries?: string[];
  /** What the step records before it writes. */
  status?: StatusPatch;
}

export type ZitadelSteps = Record<StepName, StepArgs | undefined>;
export type ZitadelStep = Step<StepName, StepArgs>;

/** A provider's client ID comes from a Secret, and SAML metadata names people, so neither is here. */
export const SHOWN = [
  ...['name', 'displayName', 'username', 'description', 'domain', 'roles', 'roleKeys'],
  ...['assertRolesOnAuth', 'checkAuthorizationOnAuth', 'type', 'authMethod', 'accessTokenType'],
  ...['redirectUris', 'postLogoutRedirectUris', 'accessTokenRoleAssertion', 'idTokenRoleAssertion'],
  ...['scopes', 'binding', 'withSignedRequest', 'autoCreation', 'autoUpdate', 'isLinkingAllowed'],
  ...['allowUsernamePassword', 'allowRegister', 'allowExternalIdp', 'hidePasswordReset', 'mfaType'],
  ...['disableLoginWithEmail', 'disableLoginWithPhone', 'passwordlessType', 'defaultRedirectUri'],
  ...['idpProviders', 'minLength', 'hasUppercase', 'hasLowercase', 'hasNumber', 'hasSymbol'],
  ...['maxPasswordAttempts', 'maxOtpAttempts', 'expirationDays'],
];
