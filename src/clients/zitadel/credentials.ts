import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { retry, type Problem } from '../../api/problem.ts';
import { parseJson } from '../json.ts';
import { conceal } from '../secrecy.ts';
import type { Endpoint } from './endpoint.ts';
import { invalidCredentials } from './errors.ts';
import { namesHost, systemAudiencesOf } from './issuers.ts';
import type { Credential } from './tokens.ts';

const optional = z.string().optional();
const headerValue = z.string().regex(/^[ -~]*$/);

const credentialsSchema = z.object({
  domain: z.string().min(1),
  port: z.union([z.string().regex(/^\d*$/), z.int()]).optional(),
  insecure: z.union([z.boolean(), z.stringbool()]).optional(),
  insecure_skip_verify_tls: z.union([z.boolean(), z.stringbool()]).optional(),
  ca_certificate: optional,
  transport_headers: z.record(z.string().regex(/^[\w.-]+$/), headerValue).optional(),
  access_token: optional,
  jwt_profile_json: z
    .union([z.string(), z.looseObject({}).transform((file) => JSON.stringify(file))])
    .optional(),
  jwt_profile_file: optional,
  jwt_file: optional,
  token: optional,
  system_api: z
    .array(
      z.object({
        user: z.string().min(1),
        audience: optional,
        key: optional,
        key_file: optional,
        private_key: optional,
      }),
    )
    .max(1)
    .optional(),
});
type Fields = z.infer<typeof credentialsSchema>;

const METHODS = [
  'access_token',
  'jwt_profile_json',
  'jwt_profile_file',
  'jwt_file',
  'token',
  'system_api',
] as const;

export interface Connection {
  endpoint: Endpoint;
  credential: Credential;
  /** Where the credentials are kept, for messages. */
  origin: string;
}

const invalid = (origin: string, cause: string): Problem =>
  invalidCredentials(`The credentials in ${origin} ${cause}. Correct them.`);

function endpointOf(fields: Fields, origin: string): Endpoint {
  const address = `${fields.insecure ? 'http' : 'https'}://${fields.domain.trim().replace(/^https?:\/\//, '')}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.href !== `${url.origin}/`) throw invalid(origin, 'have a "domain" that is not a host name');
  if (Number(fields.port) > 65_535) throw invalid(origin, 'have a "port" above 65535');
  if (fields.port) url.port = String(fields.port);
  const headers = Object.entries(fields.transport_headers ?? {}).map(([name, value]) => [
    name.toLowerCase(),
    /^x-zitadel-/i.test(name) || namesHost(name.toLowerCase()) ? value : conceal(value),
  ]);
  return {
    url: url.origin,
    ca: fields.ca_certificate,
    skipTlsVerify: fields.insecure_skip_verify_tls,
    headers: Object.fromEntries(headers) as Record<string, string>,
  };
}

/** Reads a ProviderConfig's JSON. `mayReadFiles` is false where a tenant could have written it. */
export async function parseCredentials(
  json: string,
  origin: string,
  { mayReadFiles }: { mayReadFiles: boolean },
): Promise<Connection> {
  const document = parseJson(json);
  if (document === undefined)
    throw invalid(origin, 'are not valid JSON (comments and line breaks in strings are not allowed)');
  const { data: fields, error } = credentialsSchema.safeParse(document);
  if (!fields)
    throw invalid(origin, `have a missing or malformed "${String(error.issues[0]?.path[0] ?? 'domain')}"`);
  const given = METHODS.filter((method) => fields[method]?.length);
  if (given.length !== 1)
    throw invalid(origin, `need exactly one of ${METHODS.join(', ')}, and have ${given.length}`);

  async function file(path = ''): Promise<string> {
    if (!mayReadFiles)
      throw invalid(origin, "name one of the worker's files, which only a ClusterProviderConfig may do");
    return conceal(await readWorkerFile(path, origin));
  }

  const endpoint = endpointOf(fields, origin);
  const credential = await (async (): Promise<Credential> => {
    const [system] = fields.system_api ?? [];
    if (system) {
      const privateKey = conceal(system.key || system.private_key || '') || (await file(system.key_file));
      return {
        type: 'systemApi',
        user: system.user,
        privateKey,
        audience: system.audience || systemAudiencesOf(endpoint),
      };
    }
    if (fields.access_token) {
      const token = conceal(fields.access_token.trim());
      if (!/^[!-~]+$/.test(token))
        throw invalid(origin, 'have an "access_token" that is empty or has spaces in it');
      return { type: 'token', token };
    }
    if (fields.jwt_file) return { type: 'jwt', assertion: (await file(fields.jwt_file)).trim() };
    const keyFile = fields.jwt_profile_json || (await file(fields.jwt_profile_file || fields.token));
    return { type: 'jwtProfile', keyFile: conceal(keyFile) };
  })();
  return { endpoint, credential, origin };
}

export async function readWorkerFile(path: string, origin: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    // The path is not repeated: a token is easily put where its file's path belongs.
    throw retry(
      'CredentialsUnreadable',
      `A file that ${origin} names cannot be read (${error.code}). Mount it into the worker.`,
    );
  });
}
