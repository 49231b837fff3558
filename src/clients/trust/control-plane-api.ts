import { decodeJwt } from 'jose';
import { z } from 'zod';
import { SERVICE_ACCOUNT } from '../../api/builtin.ts';
import { Problem } from '../../api/problem.ts';
import type { Name } from '../../api/resource.ts';
import { PROBE_ACCOUNT } from '../../api/trust/kinds.ts';
import type { PublicKey } from '../../api/trust/schema.ts';
import { unreachableControlPlane } from '../../api/trust/steps.ts';
import { FetchError, withSomeAuthority, type JsonRequest } from '../https/request.ts';
import { urlPath } from '../kube/kube.ts';
import { kubeFromText } from '../kube/kubeconfig.ts';
import { conceal } from '../secrecy.ts';
import { DOCUMENT_LIMIT, KEY_SET_LIMIT, isPlainUrl, parseDiscovery, parseKeys } from './issuer.ts';
import { ALLOW_ANONYMOUS, callTenant, failedCall } from './tenant-calls.ts';

const TOKEN_SECONDS = 600;

const mintedSchema = z.object({ status: z.object({ token: z.string().min(1) }) });

/** `absent`: the statuses that give undefined. */
type Call = Partial<JsonRequest> & { absent?: number[] };

export interface Connection extends Pick<JsonRequest, 'guard' | 'token' | 'tls'> {
  server: string;
  /** How messages name it. */
  origin: string;
  /** The cluster's own CA, if the way to it names one. */
  clusterCa?: string;
  authorities: (string | undefined)[];
}

const decoded = (base64?: string): string | undefined => base64 && Buffer.from(base64, 'base64').toString();

export function connectionFrom(kubeconfig: string, fallback: Omit<Connection, 'server'>): Connection {
  try {
    const { config, server } = kubeFromText(kubeconfig, fallback.origin).transport;
    const { caData, tlsServerName } = config.getCurrentCluster() ?? {};
    const { token, certData, keyData } = config.getCurrentUser() ?? {};
    const clusterCa = decoded(caData);
    const authorities = clusterCa ? [clusterCa] : fallback.authorities;
    const servername = tlsServerName?.trim() || undefined;
    const tls = { servername, cert: decoded(certData), key: decoded(keyData) };
    return { ...fallback, server, clusterCa, authorities, token: token?.trim(), tls };
  } catch (error) {
    // Another error's text may quote the credentials.
    const malformed = `The kubeconfig in ${fallback.origin} is malformed. Replace it.`;
    throw unreachableControlPlane(error instanceof Problem ? error.message : malformed);
  }
}

/** The three things that trust asks of a ControlPlane's API server. */
export class ControlPlaneApi {
  constructor(readonly connection: Connection) {
    const { server, origin } = connection;
    if (!isPlainUrl(server))
      throw unreachableControlPlane(`The server of ${origin} is not a plain https URL. Correct it.`);
  }

  /** The ServiceAccounts for which its credentials may be allowed to mint a token. */
  get accounts(): Name[] {
    try {
      const { sub = '' } = decodeJwt(this.connection.token ?? '');
      const [, namespace, name] =
        /^system:serviceaccount:([a-z0-9-]{1,63}):([a-z0-9][a-z0-9.-]{0,252})$/.exec(sub) ?? [];
      return name ? [PROBE_ACCOUNT, { namespace, name }] : [PROBE_ACCOUNT];
    } catch {
      return [PROBE_ACCOUNT];
    }
  }

  async issuer(): Promise<string> {
    const body = await this.call('/.well-known/openid-configuration');
    return parseDiscovery(body, `The server of ${this.connection.origin}`).issuer;
  }

  /** Undefined if the server does not show them. */
  async keys(): Promise<PublicKey[] | undefined> {
    const body = await this.call('/openid/v1/jwks', { limitBytes: KEY_SET_LIMIT, absent: [401, 403, 404] });
    return body === undefined ? undefined : parseKeys(body, `The server of ${this.connection.origin}`);
  }

  /** Undefined if there is no such account, or the credentials may not. */
  async mint(account: Name, audience: string): Promise<string | undefined> {
    const body = { spec: { audiences: [audience], expirationSeconds: TOKEN_SECONDS } };
    const path = `${urlPath(SERVICE_ACCOUNT, account)}/token`;
    const { data } = mintedSchema.safeParse(await this.call(path, { body, absent: [403, 404] }));
    return data && conceal(data.status.token);
  }

  private async call(path: string, { absent, ...request }: Call = {}): Promise<unknown> {
    const { server, origin, guard, token, tls, authorities } = this.connection;
    const explain = (error: FetchError): Problem => {
      const isAnonymous = !tls && (error.status === 401 || error.status === 403);
      const advice = isAnonymous
        ? ALLOW_ANONYMOUS
        : 'Check that the ControlPlane is up, and that this way to it is right';
      const message = `The server ${server} of ${origin} ${error.message}. ${advice}.`;
      return failedCall(error, 'ControlPlaneUnreachable', message);
    };
    const url = server.replace(/\/$/, '') + path;
    const call = { limitBytes: DOCUMENT_LIMIT, ...request, guard, token };
    const send = (ca?: string): Promise<unknown> =>
      callTenant(url, { ...call, tls: { ...tls, ca } }, explain);
    try {
      return await withSomeAuthority(authorities, send);
    } catch (error) {
      if (!(error instanceof FetchError)) throw error;
      if (absent?.includes(error.status ?? 0)) return undefined;
      throw explain(error);
    }
  }
}
