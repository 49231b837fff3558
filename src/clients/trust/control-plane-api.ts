import { decodeJwt, type JWK } from 'jose';
import { z } from 'zod';
import { SERVICE_ACCOUNT } from '../../api/builtin.ts';
import { messageOf, retry, type Problem } from '../../api/problem.ts';
import type { Name } from '../../api/resource.ts';
import { FetchError, withSomeAuthority, type JsonRequest } from '../https/request.ts';
import { urlPath } from '../kube/kube.ts';
import { inlineKubeconfig } from '../kube/kubeconfig.ts';
import { conceal } from '../secrecy.ts';
import { DOCUMENT_LIMIT, KEY_SET_LIMIT, isPlainUrl, parseDiscovery, parseKeys } from './issuer.ts';
import { ALLOW_ANONYMOUS, callTenant, failedCall } from './tenant-calls.ts';

/** Every cluster has it, and it has no rights. */
export const PROBE_ACCOUNT = { namespace: 'kube-public', name: 'default' };
const TOKEN_SECONDS = 600;

export const unreachableControlPlane = (message: string): Problem =>
  retry('ControlPlaneUnreachable', message);

const decoded = z.string().transform((value) => Buffer.from(value, 'base64').toString());
const cluster = z.object({
  server: z.string(),
  'certificate-authority-data': decoded.optional(),
  'tls-server-name': z.string().optional(),
});
const user = z.object({
  token: z.string().optional(),
  'client-certificate-data': decoded.optional(),
  'client-key-data': decoded.optional(),
});
const kubeconfigSchema = z.object({
  clusters: z.tuple([z.object({ cluster })]),
  users: z.tuple([z.object({ user })]),
});
const mintedSchema = z.object({ status: z.object({ token: z.string().min(1) }) });

export interface Connection extends Pick<JsonRequest, 'guard' | 'token' | 'tls'> {
  server: string;
  /** How messages name it. */
  origin: string;
  /** The cluster's own CA, if the way to it names one. */
  clusterCa?: string;
  authorities: (string | undefined)[];
}

export function connectionFrom(kubeconfig: string, fallback: Omit<Connection, 'server'>): Connection {
  let inline;
  try {
    inline = inlineKubeconfig(kubeconfig, fallback.origin);
  } catch (error) {
    throw unreachableControlPlane(messageOf(error));
  }
  const { data } = kubeconfigSchema.safeParse(JSON.parse(inline));
  if (!data) throw unreachableControlPlane(`The kubeconfig in ${fallback.origin} is malformed. Replace it.`);
  const [[{ cluster }], [{ user }]] = [data.clusters, data.users];
  const clusterCa = cluster['certificate-authority-data'];
  return {
    ...fallback,
    server: cluster.server,
    clusterCa,
    authorities: clusterCa ? [clusterCa] : fallback.authorities,
    token: user.token?.trim(),
    tls: {
      servername: cluster['tls-server-name'] || undefined,
      cert: user['client-certificate-data'],
      key: user['client-key-data'],
    },
  };
}

/** The three things that trust asks of a ControlPlane's API server. */
export class ControlPlaneApi {
  constructor(readonly connection: Connection) {
    if (!isPlainUrl(connection.server))
      throw unreachableControlPlane(
        `The server of ${connection.origin} is not a plain https URL. Correct it.`,
      );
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
    const body = await this.call('/.well-known/openid-configuration', { limitBytes: DOCUMENT_LIMIT });
    return parseDiscovery(body, `The server of ${this.connection.origin}`).issuer;
  }

  /** Undefined if the server does not show them. */
  async keys(): Promise<JWK[] | undefined> {
    const body = await this.call('/openid/v1/jwks', { limitBytes: KEY_SET_LIMIT }, [401, 403, 404]);
    return body === undefined ? undefined : parseKeys(body, `The server of ${this.connection.origin}`);
  }

  /** Undefined if there is no such account, or the credentials may not. */
  async mint(account: Name, audience: string): Promise<string | undefined> {
    const body = { spec: { audiences: [audience], expirationSeconds: TOKEN_SECONDS } };
    const path = `${urlPath(SERVICE_ACCOUNT, account)}/token`;
    const { data } = mintedSchema.safeParse(
      await this.call(path, { limitBytes: DOCUMENT_LIMIT, body }, [403, 404]),
    );
    return data && conceal(data.status.token);
  }

  private async call(
    path: string,
    request: Pick<JsonRequest, 'limitBytes' | 'body'>,
    tolerated: number[] = [],
  ): Promise<unknown> {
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
    try {
      return await withSomeAuthority(authorities, (ca) =>
        callTenant(url, { ...request, guard, token, tls: { ...tls, ca } }, explain),
      );
    } catch (error) {
      if (!(error instanceof FetchError)) throw error;
      if (tolerated.includes(error.status ?? 0)) return undefined;
      throw explain(error);
    }
  }
}
