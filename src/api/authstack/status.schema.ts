import { z } from 'zod';
import { flag, optional, section } from '../schema.ts';

const secretKey = z.object({
  name: z.string().describe("The Secret's name."),
  namespace: z.string().describe('Its namespace.'),
  key: z.string().describe('The key.'),
});

const site = z.object({
  cluster: z.string().describe("The UID of the target cluster's kube-system."),
  namespace: z.string().describe('The install namespace.'),
  kubeconfig: secretKey.optional().describe('The way to a remote cluster.'),
  claims: z.array(z.string()).describe('What no other stack may use.'),
});
export type Site = z.infer<typeof site>;

const sender = z.object({
  sourceSmtpSender: optional('The SMTPSender that these values came from, as NAMESPACE/NAME.'),
  domain: optional("The sender's domain."),
  host: optional('The mail server.'),
  port: z.int().optional().describe('Its port.'),
  username: optional('The login.'),
  awsSecretsManagerPath: optional('Where the store keeps the password.'),
  dkimVerified: flag("Whether the sender's DKIM is verified."),
});
export type Sender = z.infer<typeof sender>;

const credentialFacts = z.object({
  fingerprint: z.string().describe('Of the value that these facts are about.'),
  id: optional('Its ID in Zitadel, if that can be told.'),
  candidates: z.array(z.string()).optional().describe('Otherwise, the IDs that it may have.'),
  supplied: flag('Neither the install nor Authloom put it into its Secret.'),
  userId: z.string().describe('Its user.'),
  issuedAt: optional('When it was issued.'),
  expiresAt: optional('When it expires. With candidates, when the first of them does.'),
});
export type CredentialFacts = z.infer<typeof credentialFacts>;

export const status = z.object({
  ready: flag('The release is ready and, with discovery, the instance is observed.'),
  installed: flag('The first install has finished.'),
  instanceId: optional('Empty unless the current observation succeeded.'),
  instanceRef: section('The Instance to name in `instanceIdRef`. Empty whenever `instanceId` is.', {
    name: optional('Its name.'),
    namespace: optional('Its namespace.'),
  }),
  oidc: section('For clients.', {
    issuerURL: optional('The issuer.'),
    discoveryURL: optional('Its discovery document.'),
  }),
  bootstrap: section('The credentials that the first install makes.', {
    iamAdminPatSecretRef: secretKey.optional().describe("The admin's PAT."),
    iamAdminKeySecretRef: secretKey.optional().describe("The admin's machine key."),
    loginClientPatSecretRef: secretKey.optional().describe("The login client's PAT. Chart 10 makes none."),
  }),
  adminPatExpiresAt: optional('When the admin PAT expires, if that is known.'),
  adminKeyExpiresAt: optional("When the admin's machine key expires, if that is known."),
  loginPatExpiresAt: optional("When the login client's PAT expires, if that is known."),
  bootstrapCredentials: z
    .record(z.string(), credentialFacts)
    .optional()
    .describe("Which of Zitadel's credentials `adminPat`, `adminKey` and `loginPat` are."),
  providerConfig: section('Where the PAT is pushed.', {
    awsSecretsManagerPath: optional("The store's entry."),
    accessTokenProperty: optional('Its property. Empty where the entry is the bare PAT.'),
  }),
  smtp: sender
    .extend({ ready: flag('The SMTP Config is ready. No proof of delivery.') })
    .optional()
    .describe('The last good values of the sender.'),
  release: section("Helm's last good revision.", {
    name: optional("The release's name."),
    revision: z.int().optional().describe('The revision.'),
    chartVersion: optional("The chart's version."),
    zitadelVersion: optional("Zitadel's version."),
  }),
  failedUpgrade: section('An upgrade that is not tried again until its input changes.', {
    input: z.string().describe('A fingerprint of that input.'),
    message: z.string().describe('Why it failed.'),
  }),
  permission: z
    .enum(['Allowed', 'Inherited', 'Refused'])
    .optional()
    .describe(
      'Whether its namespace may hold an AuthStack. `Inherited`: it was served before that was asked.',
    ),
  inheritedSpec: optional('A fingerprint of the spec that an inherited permission covers.'),
  ownedRelease: optional(
    'The release that it installed or adopted, as NAMESPACE/NAME. Deletion uninstalls no other.',
  ),
  keepsDatabase: flag("An embedded database exists, which is guarded against its namespace's deletion."),
  site: site.optional().describe('Where the stack is installed. Deletion goes by this, not by the spec.'),
});
export type AuthStackStatus = z.infer<typeof status>;
