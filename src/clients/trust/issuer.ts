import { createLocalJWKSet, jwtVerify } from 'jose';
import { z } from 'zod';
import { canonical, digest } from '../../api/fingerprint.ts';
import type { Problem } from '../../api/problem.ts';
import { materialOf } from '../../api/trust/keys.ts';
import { JWT_ALGORITHMS } from '../../api/trust/kinds.ts';
import { MOST_KEYS, publicKey, type PublicIssuer, type PublicKey } from '../../api/trust/schema.ts';
import { invalidIssuer } from '../../api/trust/steps.ts';
import { isInDomain } from '../https/addresses.ts';
import { FetchError, withSomeAuthority, type Guard } from '../https/request.ts';
import { ALLOW_ANONYMOUS, callTenant, failedCall } from './tenant-calls.ts';

export const DOCUMENT_LIMIT = 64 * 1024;
export const KEY_SET_LIMIT = 256 * 1024;
const URL_LIMIT = 2048;
const CLOCK_SKEW = '5 minutes';

// Only what Go and Node read alike.
const PLAIN_URL =
  /^https:\/\/([A-Za-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?((?:\/(?:[\w.~:@+=,-]|%[0-9A-Fa-f]{2})*)*)$/;

/** Whether a URL is https, with no user, query or fragment, and means what it seems to. */
export function isPlainUrl(url: string): boolean {
  const [, host, path] = (url.length <= URL_LIMIT && PLAIN_URL.exec(url)) || [];
  if (host === undefined || !URL.canParse(url)) return false;
  const { hostname, pathname } = new URL(url);
  return hostname === host.toLowerCase() && pathname === (path || '/');
}

export const discoveryUrlOf = (base: string): string =>
  `${base.replace(/\/$/, '')}/.well-known/openid-configuration`;

// The API server decodes all of these, and fails on one of the wrong type.
const documentSchema = z.looseObject({
  issuer: z.string(),
  jwks_uri: z.string(),
  id_token_signing_alg_values_supported: z.array(z.string()).nullish(),
  authorization_endpoint: z.string().nullish(),
  token_endpoint: z.string().nullish(),
  userinfo_endpoint: z.string().nullish(),
});
const keySetSchema = z.object({ keys: z.array(z.looseObject({ kty: z.string() })).max(MOST_KEYS) });

export function parseDiscovery(body: unknown, origin: string): z.output<typeof documentSchema> {
  const { data } = documentSchema.safeParse(body);
  // Go matches field names whatever their case, so it would read such a twin in place of the field.
  const isTwin = (field: string): boolean =>
    !(field in documentSchema.shape) && field.toUpperCase().toLowerCase() in documentSchema.shape;
  if (!data || Object.keys(data).some(isTwin))
    throw invalidIssuer(`${origin} sent no valid OpenID discovery document. Check what it serves.`);
  if (isPlainUrl(data.issuer)) return data;
  const message = `${origin} names an issuer that is not a plain https URL of up to 2 KiB, without user, query or fragment. Correct its --service-account-issuer.`;
  throw invalidIssuer(message);
}

/** Only what verifies a token is kept: no certificate chain, no private part, and no key of another type. */
export function parseKeys(body: unknown, origin: string, fewest = 1): PublicKey[] {
  const { data } = keySetSchema.safeParse(body);
  const keys = data?.keys.flatMap((key) => publicKey.safeParse(key).data ?? []) ?? [];
  if (data && keys.length >= fewest) return keys;
  throw invalidIssuer(
    `${origin} sent no valid set of 1 to ${MOST_KEYS} RSA or EC keys. Check what it serves.`,
  );
}

export interface IssuerPolicy {
  guard: Guard;
  /** Empty for any. */
  domains: string[];
}

function unreachable(issuerURL: string, part: string, error: FetchError): Problem {
  const { fault, message, status } = error;
  if (fault === 'content')
    return invalidIssuer(`Issuer ${issuerURL} is not valid: its ${part} URL ${message}.`);
  const advice =
    status === 401 || status === 403
      ? `${ALLOW_ANONYMOUS}, or host the issuer elsewhere.`
      : fault === 'certificate'
        ? 'Give it a certificate from a public CA, or have its CA added to --trust-ca-file.'
        : 'It must answer anonymous callers at a public address.';
  const cause = `Issuer ${issuerURL} is not publicly reachable: its ${part} URL ${message}.`;
  return failedCall(error, 'IssuerNotReachable', `${cause} ${advice}`);
}

/** Reads an issuer as the onboarding server will: anonymously, with one CA for both documents. */
export async function probeIssuer(
  issuerURL: string,
  authorities: (string | undefined)[],
  { guard, domains }: IssuerPolicy,
  fewestKeys = 1,
): Promise<PublicIssuer> {
  let part = 'discovery';
  const explain = (error: FetchError): Problem => unreachable(issuerURL, part, error);
  const read = (url: string, ca: string | undefined, limitBytes: number): Promise<unknown> => {
    if (!isPlainUrl(url))
      throw invalidIssuer(`The issuer's ${part} URL is not a plain https URL. Correct it.`);
    if (domains.length === 0 || domains.some((domain) => isInDomain(new URL(url).hostname, domain)))
      return callTenant(url, { guard, limitBytes, tls: { ca } }, explain);
    const message = `The ${part} URL of issuer ${issuerURL} is outside --trust-issuer-domains. Move it there.`;
    throw invalidIssuer(message);
  };
  try {
    return await withSomeAuthority(authorities, async (ca) => {
      const origin = `Issuer ${issuerURL}`;
      const document = parseDiscovery(await read(discoveryUrlOf(issuerURL), ca, DOCUMENT_LIMIT), origin);
      if (document.issuer !== issuerURL)
        throw invalidIssuer(`${origin} calls itself ${document.issuer}. The two must match exactly.`);
      const offered = document.id_token_signing_alg_values_supported ?? ['RS256'];
      const algorithms = JWT_ALGORITHMS.filter((algorithm) => offered.includes(algorithm));
      if (algorithms.length === 0) throw invalidIssuer(`${origin} must sign with an RS, ES or PS algorithm.`);

      part = 'jwks_uri';
      const keySet = parseKeys(await read(document.jwks_uri, ca, KEY_SET_LIMIT), origin, fewestKeys);
      const keys = digest(keySet.map((key) => canonical([key.kid, materialOf(key)])).sort());
      return { issuerURL, ca, algorithms, keys, keySet };
    });
  } catch (error) {
    throw error instanceof FetchError ? explain(error) : error;
  }
}

/** The subject matters too: some public issuers give anyone a token for any audience. */
export function isSignedBy(
  token: string,
  issuer: PublicIssuer,
  claims: { audience: string; subject: string },
): Promise<boolean> {
  const { issuerURL, algorithms, keySet } = issuer;
  const expected = { ...claims, issuer: issuerURL, algorithms, clockTolerance: CLOCK_SKEW };
  return jwtVerify(token, createLocalJWKSet({ keys: keySet }), expected).then(
    () => true,
    () => false,
  );
}
