import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

export const INSTANCE_HOST = 'x-zitadel-instance-host';
export const CALL_TIMEOUT_MS = 15_000;

export interface Endpoint {
  /** The origin to dial: `http://` is plaintext, `https://` is TLS. */
  url: string;
  /** PEM. The system's authorities if absent. */
  ca?: string;
  skipTlsVerify?: boolean;
  /** Sent with the token request and with every call. Names are in lower case. */
  headers?: Record<string, string>;
}

export interface Reply {
  status: number;
  body: string;
}

/** HTTP on the same port as gRPC. It follows no redirect, so credentials go to this origin alone. */
export async function request(
  endpoint: Endpoint,
  path: string,
  { form, headers }: { form?: Record<string, string>; headers?: Record<string, string> } = {},
): Promise<Reply> {
  const url = new URL(path, endpoint.url);
  const options: https.RequestOptions = {
    method: form ? 'POST' : 'GET',
    headers: {
      ...endpoint.headers,
      ...headers,
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
    },
    ca: endpoint.ca,
    rejectUnauthorized: !endpoint.skipTlsVerify,
    signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
  };
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http)
      .request(url, options, resolve)
      .on('error', reject)
      .end(form && new URLSearchParams(form).toString());
  });
  return { status: response.statusCode ?? 0, body: await text(response) };
}
