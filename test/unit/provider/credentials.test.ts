import { expect, test } from '@jest/globals';
import { parseCredentials } from '../../../src/clients/zitadel/credentials.ts';

const TOKEN = 'canary-token';
const parse = (fields: object) =>
  parseCredentials(
    JSON.stringify({ domain: 'auth.example.com', access_token: TOKEN, ...fields }),
    'Secret a/b',
    {
      mayReadFiles: false,
    },
  );
const system = (fields: object = {}) => ({
  access_token: undefined,
  system_api: [{ user: 'u', key: 'pem', ...fields }],
});

test.each([
  [{}, 'https://auth.example.com'],
  [{ insecure: true }, 'http://auth.example.com'],
  [{ insecure: 'true', port: '8080' }, 'http://auth.example.com:8080'],
  [{ port: '443' }, 'https://auth.example.com'],
  [{ port: 8443 }, 'https://auth.example.com:8443'],
  [{ domain: 'http://auth.example.com/' }, 'https://auth.example.com'],
])('%j dials %s', async (fields, url) => expect((await parse(fields)).endpoint.url).toBe(url));

test.each([
  [{ domain: undefined }, '"domain"'],
  [{ domain: 'auth.example.com/path' }, 'not a host name'],
  [{ port: 'https' }, '"port"'],
  [{ port: '65536' }, 'above 65535'],
  [{ access_token: undefined }, 'exactly one of'],
  [{ jwt_profile_json: '{}' }, 'exactly one of'],
  [{ access_token: `${TOKEN} ${TOKEN}` }, 'has spaces'],
  [{ transport_headers: { a: `${TOKEN}\r\nb: c` } }, '"transport_headers"'],
  [{ access_token: undefined, jwt_profile_file: TOKEN }, 'only a ClusterProviderConfig'],
  [{ access_token: undefined, jwt_file: TOKEN }, 'only a ClusterProviderConfig'],
  [{ access_token: undefined, token: TOKEN }, 'only a ClusterProviderConfig'],
  [system({ key: undefined, key_file: TOKEN }), 'only a ClusterProviderConfig'],
])('%j stalls with %s, and repeats no value', async (fields, cause) => {
  const problem: any = await parse(fields).catch((error) => error);
  expect(problem).toMatchObject({
    handling: 'stall',
    reason: 'InvalidCredentials',
    message: expect.stringContaining(cause),
  });
  expect(problem.message).not.toContain(TOKEN);
});

test.each([
  [{}, 'https://auth.example.com'],
  [{}, 'https://auth.example.com:8080'],
  [{ port: '8443' }, 'https://auth.example.com:8443'],
  [
    { domain: 'zitadel.svc', insecure: true, transport_headers: { 'x-zitadel-instance-host': 'id.test' } },
    'http://id.test:8080',
  ],
])('a system API token for %j is good for %s', async (fields, audience) => {
  expect((await parse({ ...system(), ...fields })).credential).toHaveProperty(
    'audience',
    expect.arrayContaining([audience]),
  );
});

test('a given audience is the only one', async () => {
  expect((await parse(system({ audience: 'https://x' }))).credential).toHaveProperty('audience', 'https://x');
});
