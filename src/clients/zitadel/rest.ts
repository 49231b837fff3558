// What Zitadel serves only over HTTP, or @zitadel/node has no definition for. Errors are those of a gRPC call.
import { ClientError, Status } from 'nice-grpc';
import pRetry from 'p-retry';
import { z } from 'zod';
import { retry, type Problem } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { request, type Reply } from './endpoint.ts';
import { zitadelError } from './errors.ts';
import { retriesOf, type Zitadel } from './zitadel.ts';

type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

interface Options {
  json?: object;
  /** Sent as the one part of a form. */
  file?: Buffer;
  orgId?: string;
}

const refusalSchema = z.object({ code: z.number().int().min(1).max(16), message: z.string() });
const ERROR_ID = /\([\w-]+\)\s*$|unable to set instance/;
const LONGEST_REASON = 200;

/** The assets API refuses in plain text, and says 401 for a missing role too. */
const CODES: Record<number, Status> = { 400: Status.INVALID_ARGUMENT, 401: Status.UNAUTHENTICATED };

function problemOf({ status, body, retryAfterMs }: Reply, method: string, url: string): Problem {
  const { data: refusal } = refusalSchema.safeParse(parseJson(body));
  const reason = body.includes('<') ? '' : body.trim().slice(0, LONGEST_REASON);
  const { code, message } = refusal ?? { code: CODES[status], message: reason || `HTTP ${status}` };
  // A gateway, or a Zitadel that lacks the route, also says that it found nothing.
  if (code === undefined || (code === Status.NOT_FOUND && !ERROR_ID.test(message)))
    return retry('ZitadelUnavailable', `${method} at ${url} failed with HTTP ${status}.`, retryAfterMs);
  return zitadelError(new ClientError(method, code, message), { method, url, replied: true, retryAfterMs });
}

async function contentOf({ json, file }: Options): Promise<{ type?: string; body?: string | Buffer }> {
  if (!file) return json ? { type: 'application/json', body: JSON.stringify(json) } : {};
  const form = new FormData();
  form.set('file', new Blob([new Uint8Array(file)]), 'file');
  const encoded = new Response(form);
  return {
    type: String(encoded.headers.get('content-type')),
    body: Buffer.from(await encoded.arrayBuffer()),
  };
}

/** An authenticated request, and the JSON of its reply if it has any. */
export async function rest<T = unknown>(
  zitadel: Zitadel,
  method: Method,
  path: string,
  options: Options = {},
): Promise<T> {
  const { type, body } = await contentOf(options);
  const attempt = async (): Promise<T> => {
    const headers = {
      ...(type && { 'content-type': type }),
      ...(options.orgId && { 'x-zitadel-orgid': options.orgId }),
      authorization: `Bearer ${await zitadel.tokens.token()}`,
    };
    const reply = await request(zitadel.endpoint, path, { method, body, headers });
    const json = options.file && reply.body === '' ? {} : parseJson(reply.body);
    if (reply.status < 200 || reply.status > 299 || json === undefined)
      throw problemOf(reply, `${method} ${path}`, zitadel.endpoint.url);
    return json as T;
  };
  return pRetry(attempt, retriesOf(zitadel));
}
