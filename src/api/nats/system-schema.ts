import { z } from 'zod';
import type { KubeObject } from '../resource.ts';
import { flag, objectName, optional, rules, section, text, type Definition } from '../schema.ts';
import { NATS_CLUSTER, SYSTEM } from './kinds.ts';
import { nodesStatus } from './nodes.ts';
import { operatorStatus } from './shared-schema.ts';

const secretRef = z.object({
  name: text.describe('A Secret in this namespace.'),
  key: optional('The key in it. "default" by default.'),
});

const sourceKind = z.enum(['ConfigMap', 'Secret']).describe('ConfigMap or Secret.');

const tls = section('Demands TLS, even if it is empty.', {
  caRef: section("The only authorities to trust. By default, the worker's.", {
    kind: sourceKind,
    name: objectName.describe('Its name, in this namespace.'),
    key: optional('The key that holds the PEM certificates. "ca.crt" by default.'),
  }),
  clientCertSecretRef: section('The certificate that the worker shows to the server.', {
    name: objectName.describe('A Secret in this namespace, with tls.crt and tls.key.'),
  }),
  handshakeFirst: flag('Begin with the TLS handshake, for a server with handshake_first.'),
});

const systemSpec = z.object({
  operatorSigningKeySecretRef: secretRef.describe(
    'The seed of an operator signing key that the server trusts.',
  ),
  systemAccountUserCredsSecretRef: secretRef.describe('The creds file of a user of the system account.'),
  tls,
});

const clusterSpec = systemSpec
  .extend({
    url: optional('The address of the server, or several separated by commas.'),
    urlFrom: z
      .object({
        kind: sourceKind,
        name: text.describe('Its name.'),
        key: text.describe('The key that holds the address.'),
        namespace: optional('Its namespace. By default, that of this object.'),
      })
      .optional()
      .describe('Where to read the address.'),
  })
  .meta(
    rules({
      rule: 'has(self.url) != has(self.urlFrom)',
      message: 'exactly one of url or urlFrom must be specified',
    }),
  );

const lastRead = z.object({
  source: text.describe('The ConfigMap and its key.'),
  value: text.describe('What it held.'),
});
export type LastRead = z.infer<typeof lastRead>;

const status = z.object({
  ...operatorStatus,
  ...nodesStatus,
  lastRead: section(
    'What ConfigMaps held when the server last answered. Clean-up uses it once they are gone.',
    {
      url: lastRead.optional().describe('The address, with no login.'),
      ca: lastRead.optional().describe('The authorities.'),
    },
  ),
  systemUserExpiresAt: optional("When the system user's creds expire, if they do."),
  blockedBy: optional('The Accounts for which its deletion waits.'),
});
const clusterStatus = status.extend({
  urlSource: optional('The key in another namespace through which the server has been reached.'),
});
export type ClusterStatus = z.infer<typeof clusterStatus>;
/** A System has the same spec without an address. */
export type NatsCluster = KubeObject<z.infer<typeof clusterSpec>, ClusterStatus>;

export const systemDefinitions: Definition[] = [
  {
    kind: NATS_CLUSTER,
    description: 'A NATS system in operator mode, and the credentials that manage its accounts.',
    spec: clusterSpec,
    status: clusterStatus,
    columns: [{ name: 'URL', type: 'string', jsonPath: '.spec.url' }],
  },
  {
    kind: SYSTEM,
    description: "A NatsCluster whose address is the worker's NATS_URL.",
    spec: systemSpec,
    status,
  },
];
