import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { text, type Definition } from '../schema.ts';
import { ISSUER_MIRROR, ISSUER_PUBLISHER, ISSUER_REGISTRATION, JWT_ALGORITHMS, SOURCES } from './kinds.ts';

export const MOST_KEYS = 32;

const label = z.string().max(16).optional();
const base64url = z.string().regex(/^[A-Za-z0-9_-]+$/);
const number = (bits: number): z.ZodOptional<z.ZodString> => base64url.max(Math.ceil(bits / 6)).optional();

/** The parts of a JSON Web Key that verify a signature. */
export const publicKey = z.object({
  kty: z.enum(['RSA', 'EC']).describe("The key's type."),
  kid: z.string().max(256).optional().describe('The ID by which a token names the key.'),
  use: label.describe('What the key is for.'),
  alg: label.describe('The algorithm that it signs with.'),
  n: number(8200).describe("An RSA key's modulus."),
  e: number(64).describe("An RSA key's exponent."),
  crv: label.describe("An EC key's curve."),
  x: number(528).describe("An EC key's first coordinate."),
  y: number(528).describe("An EC key's second coordinate."),
});
const keySet = z.array(publicKey).max(MOST_KEYS);

const owner = z.object({
  source: z.enum(SOURCES).describe('The kind of owner, and the first part of the user name prefix.'),
  uid: text.max(36).describe("The owner's UID, and the second part of the prefix."),
  namespace: text.optional().describe("The owner's namespace, whose quota the issuer counts against."),
  name: text.describe("The owner's name."),
});

const spec = z.object({
  owner: owner.describe('The object that answers for the issuer.'),
  issuerURL: text.max(2048).describe('The issuer, exactly as its tokens name it.'),
  audiences: z.array(text).min(1).describe('A token must have one of these audiences.'),
  ca: text.optional().describe("PEM certificates that verify the issuer's server. Absent for a public CA."),
  algorithms: z.array(z.enum(JWT_ALGORITHMS)).min(1).describe('The algorithms that the issuer signs with.'),
  keys: z
    .string()
    .regex(/^[0-9a-f]+$/)
    .describe("A digest of the issuer's public keys. A change makes the API server fetch them again."),
  keySet: keySet.describe('Those keys, for the mirror.'),
  requestedAt: text.optional().describe('When the owner last asked for the issuer to be published.'),
  withdrawn: z.boolean().optional().describe('The issuer is being revoked.'),
});

const check = z.object({
  confirmedBy: z
    .enum(['Token', 'Hash', 'Nothing'])
    .optional()
    .describe('What showed that the API server has the issuer. Absent until the first grant has ended.'),
  verifiedAt: text.optional().describe('When the issuer was last shown to belong to its owner.'),
  basis: text.optional().describe("A digest of the owner's endpoints at that time."),
  keysChangedAt: text.optional().describe('When the keys were last seen to rotate.'),
  failingSince: text.optional().describe('The start of the grace period.'),
});

const status = z.object({
  state: z
    .enum(['Written', 'Loaded', 'Published', 'OnTrial', 'LeftOut', 'Refused'])
    .optional()
    .describe(
      'Written: in the file. Loaded: the API server runs that file. Published: written where loading cannot be seen. ' +
        'OnTrial: left out while the cause of a failed reload is sought. LeftOut: unreachable, but it keeps its place. ' +
        'Refused: it has no place.',
    ),
  trial: text.optional().describe('The group of issuers with which it is tried next.'),
  blocksReload: z.boolean().optional().describe('The API server failed to reload because of this issuer.'),
  check: check.optional().describe("The owner's last look at the issuer."),
});

const mirror = z.object({
  issuer: spec.shape.issuerURL,
  jwks_uri: text.describe('The address of this object, which is the key set too.'),
  keys: keySet.describe(
    "The issuer's public keys, as they were when it was last checked. None once it is revoked.",
  ),
});

const address = z.object({
  url: text.describe('The address at which the API server reads itself.'),
  ca: text.optional().describe('PEM certificates that verify it.'),
});

const trial = address.extend({
  startedAt: text.describe('When the trial began.'),
  endsAt: text.optional().describe('When it has failed. Set once its entry is in the file.'),
});
const failure = address.extend({
  count: z.int().describe('How often in a row.'),
  retryAt: text.describe('The time of the next trial.'),
  certain: z.boolean().describe("No tenant's issuer can have been the cause."),
});

const reload = z.object({
  since: text.describe('When the wait for it began.'),
  baselines: z
    .record(z.string(), z.int())
    .optional()
    .describe("Each replica's count of failed reloads then."),
  failedAt: text.optional().describe('When a count was seen to rise.'),
});

const progress = z.object({
  mirror: address.optional().describe('The mirror in use. Absent while the API server calls the issuers.'),
  trial: trial.optional().describe("An address that is being tried, with an entry that is no tenant's."),
  failure: failure.optional().describe('An address with which the API server did not load the file.'),
  obstacle: text.optional().describe('Why the worker cannot read the mirror as the API server would.'),
  writtenAt: text
    .optional()
    .describe('When the file was last written. It goes some minutes after the API server has loaded that.'),
  reload: reload.optional().describe('The reload that the API server owes. It is noted before the write.'),
});

export type MirrorAddress = z.output<typeof address>;
export type Progress = z.output<typeof progress>;
export type Reload = z.output<typeof reload>;
export type PublicKey = z.output<typeof publicKey>;
export type MirrorFields = z.output<typeof mirror>;
export type Registration = Omit<z.output<typeof spec>, 'requestedAt' | 'withdrawn'>;
export type PublicIssuer = Omit<Registration, 'owner' | 'audiences'>;
export type Check = z.output<typeof check>;
export type Evidence = Check['confirmedBy'];
export type RegistrationStatus = z.output<typeof status>;
export type IssuerRegistration = KubeObject<z.output<typeof spec>, RegistrationStatus>;
export type IssuerPublisher = KubeObject<unknown, Progress>;

export const definitions: Definition[] = [
  {
    kind: ISSUER_REGISTRATION,
    description:
      "Authloom's record of an issuer that this cluster trusts. The worker writes it: annotate a ControlPlane instead.",
    spec,
    status,
    columns: [
      { name: 'Namespace', type: 'string', jsonPath: '.spec.owner.namespace' },
      { name: 'Owner', type: 'string', jsonPath: '.spec.owner.name' },
      { name: 'Issuer', type: 'string', jsonPath: '.spec.issuerURL' },
    ],
    rules: [
      {
        rule: "self.metadata.name == self.spec.owner.source + '-' + self.spec.owner.uid",
        message: 'the name must be SOURCE-UID of spec.owner',
      },
    ],
  },
  {
    kind: ISSUER_MIRROR,
    description:
      "A trusted issuer's discovery document and key set, for the API server to read. The worker writes it.",
    flat: true,
    spec: mirror,
    status: z.object({}),
    columns: [{ name: 'Issuer', type: 'string', jsonPath: '.issuer' }],
  },
  {
    kind: ISSUER_PUBLISHER,
    description:
      'How far Authloom has got with the authentication file, and whether the mirror is in use. The worker writes it.',
    spec: z.object({}),
    status: progress,
    columns: [{ name: 'Mirror', type: 'string', jsonPath: '.status.mirror.url' }],
  },
];
