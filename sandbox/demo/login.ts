// A person's login at a real Zitadel, without a browser. It plays the app, and the login page through Zitadel's session API.
import { createLocalJWKSet, jwtVerify, type JSONWebKeySet, type JWTPayload } from 'jose';

export interface LoginSite {
  /** Where the issuer's requests go, since the sandbox has no gateway for its domain. */
  url: string;
  /** The login page's PAT. */
  loginToken: string;
}

/** All that the app knows: its connection Secret, and its own address. */
export interface App {
  issuer: string;
  clientId: string;
  clientSecret: string;
  redirectUri: string;
}

export interface Tokens {
  accessToken: string;
  refreshToken: string;
  /** Of the ID token, whose signature, issuer and audience have been checked. */
  claims: JWTPayload;
}

type Texts = Record<string, string | undefined>;

export class Login {
  constructor(
    private readonly site: LoginSite,
    private readonly app: App,
  ) {}

  /** Throws with Zitadel's answer if it refuses the person. */
  async logIn(loginName: string, password: string): Promise<Tokens> {
    const { clientId: client_id, redirectUri: redirect_uri } = this.app;
    const query = { client_id, redirect_uri, response_type: 'code', scope: 'openid email offline_access' };
    const started = await this.send(`/oauth/v2/authorize?${new URLSearchParams(query).toString()}`);
    const request = new URL(started.headers.get('location') ?? '', this.app.issuer).searchParams;

    const checks = { user: { loginName }, password: { password } };
    const { sessionId, sessionToken } = await this.asLoginPage('/v2/sessions', { checks });
    const { callbackUrl = '' } = await this.asLoginPage(
      `/v2/oidc/auth_requests/${request.get('authRequest')}`,
      { session: { sessionId, sessionToken } },
    );
    const code = new URL(callbackUrl).searchParams.get('code') ?? '';
    return this.tokensFor({ grant_type: 'authorization_code', code, redirect_uri });
  }

  refresh({ refreshToken }: Tokens): Promise<Tokens> {
    return this.tokensFor({ grant_type: 'refresh_token', refresh_token: refreshToken });
  }

  private async tokensFor(form: Record<string, string>): Promise<Tokens> {
    const { issuer, clientId, clientSecret } = this.app;
    const headers = { authorization: `Basic ${btoa(`${clientId}:${clientSecret}`)}` };
    const body = new URLSearchParams(form);
    const reply = await this.send('/oauth/v2/token', { method: 'POST', headers, body });
    const { access_token = '', refresh_token = '', id_token = '' } = (await reply.json()) as Texts;
    const keys = createLocalJWKSet((await (await this.send('/oauth/v2/keys')).json()) as JSONWebKeySet);
    const { payload } = await jwtVerify(id_token, keys, { issuer, audience: clientId });
    return { accessToken: access_token, refreshToken: refresh_token, claims: payload };
  }

  private async asLoginPage(path: string, body: object): Promise<Texts> {
    const headers = { authorization: `Bearer ${this.site.loginToken}` };
    const reply = await this.send(path, { method: 'POST', headers, body: JSON.stringify(body) });
    return (await reply.json()) as Texts;
  }

  private async send(path: string, init: RequestInit & { headers?: object } = {}): Promise<Response> {
    const headers = { 'x-zitadel-instance-host': new URL(this.app.issuer).host, ...init.headers };
    const reply = await fetch(this.site.url + path, { ...init, headers, redirect: 'manual' });
    if (reply.status < 400) return reply;
    throw new Error(`${path.split('?')[0]} answered ${reply.status}: ${await reply.text()}`);
  }
}
