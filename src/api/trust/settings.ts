import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { durationSetting, listSetting } from '../schema.ts';

export type RegistrarSetting =
  | { type: 'gardener' }
  | { type: 'file'; path: string }
  | { type: 'configmap' | 'secret'; namespace: string; name: string; key: string };

export const NO_MIRROR = 'none';

const REGISTRARS = 'gardener, file:PATH, configmap:NAMESPACE/NAME/KEY or secret:NAMESPACE/NAME/KEY';
// The shortest token that Kubernetes issues.
const SHORTEST_TOKEN_MS = 600_000;

const REGISTRAR = /^(gardener|file:.+|(configmap|secret):[a-z0-9-]+\/[a-z0-9.-]+\/[\w.-]+)$/;

const isMirrorUrl = (url: string): boolean =>
  url === NO_MIRROR || (/^https:\/\/[^\s/?#@]+(\/[\w./-]*)?$/.test(url) && URL.canParse(url));

function parseRegistrar(value: string): RegistrarSetting {
  if (value === 'gardener') return { type: value };
  const [type, location = ''] = value.split(/:(.*)/);
  if (type === 'file') return { type, path: location };
  const [namespace = '', name = '', key = ''] = location.split('/');
  return { type: type === 'secret' ? type : 'configmap', namespace, name, key };
}

export const trustSettings = z.object({
  trustRegistrar: z
    .string()
    .regex(REGISTRAR, `expected ${REGISTRARS}`)
    .transform(parseRegistrar)
    .optional()
    .describe(`where trusted issuers are registered: ${REGISTRARS}`),
  trustMirrorUrl: z
    .string()
    .refine(isMirrorUrl, `expected a URL such as https://api.example.com:6443, or ${NO_MIRROR}`)
    .transform((url) => url.replace(/\/+$/, ''))
    .optional()
    .describe(
      `the address at which the API server reads copies of the issuers from itself, or ${NO_MIRROR} (default: the one that the worker uses)`,
    ),
  trustPlatformKubeconfig: z
    .string()
    .optional()
    .describe('kubeconfig file of the platform cluster, to reach ControlPlanes through AccessRequests'),
  trustEndpoints: listSetting
    .prefault('apiserver-external,external,service-account-issuer')
    .describe("names in a ControlPlane's status.endpoints to try, in order"),
  trustAllowedNetworks: listSetting
    .refine((all) => all.every((one) => ipaddr.isValidCIDR(one)), 'expected ranges such as 10.1.0.0/16')
    .prefault('')
    .describe('address ranges that are not public, in which ControlPlanes and issuers may be all the same'),
  trustIssuerDomains: listSetting
    .refine((all) => all.every((one) => /^[\w-][\w.-]*$/.test(one)), 'expected names such as example.com')
    .prefault('')
    .describe('accept only issuers and key sets in these domains or below them (default: any)'),
  trustReservedIssuers: listSetting
    .prefault('')
    .describe(
      "issuer URLs that nobody may register, such as the API server's further --service-account-issuer values",
    ),
  trustCaFile: z
    .string()
    .optional()
    .describe('PEM file of private CAs that may verify endpoints and issuers'),
  trustNamespaceQuota: z
    .string()
    .regex(/^[1-9]\d*$/, 'expected a number above 0')
    .transform(Number)
    .prefault('50')
    .describe('most trusted issuers in one namespace'),
  trustMaxTokenLifetime: durationSetting
    .refine((ms) => ms >= SHORTEST_TOKEN_MS, 'expected at least 10m')
    .prefault('24h')
    .describe('refuse tokens that were issued for longer than this'),
  trustGracePeriod: durationSetting.prefault('1h').describe('how long trust outlives a failing check'),
  trustRecheckInterval: durationSetting
    .prefault('1h')
    .describe('time between proofs that a trusted issuer still belongs to its ControlPlane'),
  trustConfirmTimeout: durationSetting
    .prefault('5m')
    .describe('time for the API server to accept a new issuer before it is withdrawn'),
});

export type TrustSettings = z.output<typeof trustSettings>;
