import { createPrivateKey, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { SignJWT, decodeJwt } from 'jose';
import { z } from 'zod';
import { retry } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { conceal } from '../secrecy.ts';
import { callServer } from '../servers.ts';
import { outsideStep, runningStep } from '../step.ts';
import { request, serverAt, type Endpoint } from './endpoint.ts';
import { CHECK_HOST, invalidCredentials } from './errors.ts';
import { issuersOf } from './issuers.ts';

export type Credential =
  | { type: 'token'; token: string }
  /** `keyFile` is the JSON that Zitadel issues for a machine key. */
  | { type: 'jwtProfile'; keyFile: string }
  /** An assertion that someone else has signed. */
  | { type: 'jwt'; assertion: string }
  | { type: 'systemApi'; user: string; privateKey: string; audience: string | string[] };

interface Token {
  value: string;
  renewAt: number;
}

const SCOPE = 'openid urn:zitadel:iam:org:project:id:zitadel:aud';
// Zitadel accepts an assertion that is up to an hour old, but hardly one from the future.
const BACKDATE_S = 30;
const ASSERTION_LIFE_S = 1800;
const RENEW_AFTER = 0.8;

const keyFileSchema = z.object({
  userId: z.string().min(1),
  keyId: z.string().min(1),
  key: z.string().min(1),
});
const expirySchema = z.object({ expirationDate: z.string().pipe(z.coerce.date()) });
const grantSchema = z.object({ access_token: z.string(), expires_in: z.number().default(3600) });

function privateKeyOf(pem: string, origin: string): KeyObject {
  try {
    const key = createPrivateKey(conceal(pem));
    if (key.asymmetricKeyType === 'rsa') return key;
  } catch {
    // Reported below, without the parser's words.
  }
  throw invalidCredentials(`The key in ${origin} is not an RSA private key in PEM form. Replace it.`);
}

export function sign(
  key: KeyObject,
  { user, audience, keyId }: { user: string; audience: string | string[]; keyId?: string },
): Promise<string> {
  const issuedAt = Math.floor(Date.now() / 1000) - BACKDATE_S;
  return new SignJWT({
    iss: user,
    sub: user,
    aud: [audience].flat(),
    iat: issuedAt,
    exp: issuedAt + ASSERTION_LIFE_S,
  })
    .setProtectedHeader({ alg: 'RS256', kid: keyId })
    .sign(key);
}

/** When a key file or an assertion says that it expires. */
export function expiryOf(credential: Credential): Date | undefined {
  try {
    if (credential.type === 'jwt') return new Date(1000 * (decodeJwt(credential.assertion).exp ?? NaN));
    if (credential.type === 'jwtProfile')
      return expirySchema.parse(parseJson(credential.keyFile)).expirationDate;
  } catch {
    // It need not say.
  }
  return undefined;
}

const lasting = (value: string, seconds: number): Token => ({
  value,
  renewAt: Date.now() + seconds * 1000 * RENEW_AFTER,
});

/** Bearer tokens for one credential, cached for most of their life. `origin` names it in messages. */
export class TokenSource {
  private current?: Token;
  private fetching?: Promise<Token>;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly credential: Credential,
    private readonly origin: string,
  ) {}

  async token(): Promise<string> {
    if (!this.current || this.current.renewAt <= Date.now()) this.current = await this.obtain();
    return conceal(this.current.value);
  }

  /** After Zitadel has refused a token. False if a new one would be the same. */
  discard(): boolean {
    this.current = undefined;
    return this.credential.type === 'jwtProfile' || this.credential.type === 'jwt';
  }

  private async obtain(): Promise<Token> {
    const { credential, origin } = this;
    switch (credential.type) {
      case 'token':
        return lasting(credential.token, Infinity);
      case 'jwt':
        return this.exchange(credential.assertion);
      case 'systemApi':
        return lasting(await sign(privateKeyOf(credential.privateKey, origin), credential), ASSERTION_LIFE_S);
      case 'jwtProfile': {
        const { data: file } = keyFileSchema.safeParse(parseJson(credential.keyFile));
        if (!file) {
          throw invalidCredentials(
            `${origin} holds no Zitadel key file (JSON with userId, keyId and key). Replace it.`,
          );
        }
        const claims = { user: file.userId, keyId: file.keyId, audience: issuersOf(this.endpoint) };
        return this.exchange(await sign(privateKeyOf(file.key, origin), claims));
      }
    }
  }

  /** Steps share one request. One that ends stops waiting for it, and leaves it to the others. */
  private exchange(assertion: string): Promise<Token> {
    return callServer(serverAt(this.endpoint), () => {
      this.fetching ??= outsideStep(() => this.fetch(assertion)).finally(() => {
        this.fetching = undefined;
      });
      const signal = runningStep()?.signal();
      if (!signal) return this.fetching;
      return Promise.race([this.fetching, once(signal, 'abort').then(() => Promise.reject(signal.reason))]);
    });
  }

  private async fetch(assertion: string): Promise<Token> {
    const attempt = `The token request at ${this.endpoint.url}`;
    const form = { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion, scope: SCOPE };
    const { status, body, retryAfterMs } = await request(this.endpoint, '/oauth/v2/token', { form });

    const { data: grant } = grantSchema.safeParse(parseJson(body));
    if (status === 200 && grant) return lasting(grant.access_token, Math.max(grant.expires_in, 1));
    if (status === 404) throw retry('ZitadelInstanceNotFound', `${attempt} found no instance. ${CHECK_HOST}`);
    const { data: refusal } = z.object({ error: z.string().regex(/^\w{1,40}$/) }).safeParse(parseJson(body));
    if (!refusal || retryAfterMs)
      throw retry('ZitadelUnavailable', `${attempt} failed with HTTP ${status}.`, retryAfterMs);
    const expiry = expiryOf(this.credential);
    if (expiry && expiry.getTime() <= Date.now()) {
      const noun = this.credential.type === 'jwt' ? 'JWT' : 'key';
      throw invalidCredentials(
        `The ${noun} in ${this.origin} expired at ${expiry.toISOString()}. Replace it.`,
      );
    }
    throw retry(
      'ZitadelUnauthenticated',
      `${attempt} was refused (${refusal.error}). Check that the key in ${this.origin} is valid and is for this instance and domain, and that its user is active.`,
    );
  }
}
