import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import http from 'node:http';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../../api/problem.ts';
import { yamlSafeJson } from '../json.ts';
import { KubeError } from './errors.ts';

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
  signal?: AbortSignal;
}

/**
 * HTTP to one API server. The library supplies the credentials; its own request classes are not used
 * because they rename fields, open a connection per call and put response bodies into errors.
 */
export class Transport {
  readonly server: string;
  private readonly secure: boolean;
  private readonly agent: http.Agent;

  constructor(readonly config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    if (!cluster)
      throw new Error('The kubeconfig has no current cluster. Set KUBECONFIG or choose a context.');
    this.server = cluster.server.replace(/\/$/, '');
    this.secure = this.server.startsWith('https:');
    // Idle connections go before a load balancer would drop them unannounced.
    this.agent = new (this.secure ? https : http).Agent({ keepAlive: true, timeout: 30_000 });
  }

  async open({ method, path, query = {}, headers, body, signal }: KubeRequest): Promise<IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(key, value);

    // Applied to every request, since tokens in files and from plugins expire.
    const options: https.RequestOptions = {
      method,
      signal,
      headers: {
        accept: 'application/json',
        'content-type': 'application/json',
        'user-agent': 'authloom',
        ...headers,
      },
    };
    await this.config.applyToHTTPSOptions(options);
    if (!this.config.getCurrentCluster()?.proxyUrl) options.agent = this.agent;

    return new Promise((resolve, reject) => {
      const request = (this.secure ? https : http).request(url, options, resolve);
      request.on('error', (error) => reject(this.unreachable(error)));
      const payload = body === undefined ? undefined : yamlSafeJson(body);
      // Node works out no length for a DELETE, and the server would then ignore its preconditions.
      if (payload) request.setHeader('content-length', Buffer.byteLength(payload));
      request.end(payload);
    });
  }

  unreachable(error: unknown): KubeError {
    const message = `The API server ${this.server} did not answer: ${messageOf(error)}`;
    const unsent = (error as NodeJS.ErrnoException).code === 'ECONNREFUSED';
    return new KubeError(0, { handling: 'retry', reason: 'KubernetesUnavailable', message }, unsent);
  }
}
