import { webcrypto } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import * as x509 from '@peculiar/x509';
import { certificateFiles, createCertificates } from '../../../sandbox/certificates.ts';
import { isAllowedAddress, isClusterLocal, isInDomain } from '../../../src/clients/https/addresses.ts';
import { certificatesIn, plainAuthorities } from '../../../src/clients/https/authorities.ts';
import { checkedAddresses, fetchJson } from '../../../src/clients/https/request.ts';
import { platformNamespaceOf } from '../../../src/clients/trust/access-requests.ts';
import { connectionFrom } from '../../../src/clients/trust/control-plane-api.ts';
import {
  isPlainUrl,
  isSignedBy,
  parseDiscovery,
  parseKeys,
  probeIssuer,
} from '../../../src/clients/trust/issuer.ts';
import { DISCOVERY, KEYS, send, serveTenants } from '../../e2e/trust/tenants.ts';

// Nothing here connects to anything but this file's own loopback servers.
const LOOPBACK = { allowedNetworks: ['127.0.0.1/32'] };
const dir = mkdtempSync(join(tmpdir(), 'authloom-guards-'));
let ca: string;

beforeAll(async () => {
  await createCertificates(dir);
  ca = readFileSync(certificateFiles(dir).caFile, 'utf8');
});
afterAll(() => rmSync(dir, { recursive: true }));

describe('addresses', () => {
  test.each([
    ...[
      '127.0.0.1',
      '10.0.0.1',
      '172.16.0.1',
      '192.168.1.1',
      '169.254.169.254',
      '100.64.0.1',
      '0.0.0.0',
      '0.1.2.3',
    ],
    ...[
      '224.0.0.1',
      '255.255.255.255',
      '198.18.0.1',
      '240.0.0.1',
      '::',
      '::1',
      'fe80::1',
      'fd00:ec2::254',
      'fec0::1',
      'ff02::1',
    ],
    ...[
      '::ffff:127.0.0.1',
      '::ffff:a9fe:a9fe',
      '::a00:1',
      '64:ff9b::a00:1',
      '2002:a00:1::',
      '2001::1',
      'not an address',
    ],
  ])('%s is refused', (address) => expect(isAllowedAddress(address, [])).toBe(false));

  test.each(['93.184.216.34', '172.32.0.1', '::ffff:93.184.216.34', '2606:2800:220:1::1'])(
    '%s is public',
    (address) => expect(isAllowedAddress(address, [])).toBe(true),
  );

  test('an allowed range opens that range alone', () => {
    const allowed = (address: string) => isAllowedAddress(address, ['10.1.0.0/16', 'fd00:1::/32']);
    expect(['10.1.2.3', '::ffff:10.1.2.3', 'fd00:1::5'].filter(allowed)).toHaveLength(3);
    expect(['10.2.0.1', '127.0.0.1', 'fd00:2::5'].filter(allowed)).toEqual([]);
  });

  test('cluster-local names are known by their form', () => {
    const local = [
      'kubernetes',
      'kubernetes.default',
      'a.b.svc',
      'A.B.SVC.',
      'a.b.svc.cluster.local',
      'kubernetes.default.svc.corp',
      'a.localhost',
    ];
    expect(local.filter((name) => !isClusterLocal(name))).toEqual([]);
    expect(['api.example.com', 'svc.example.com'].filter(isClusterLocal)).toEqual([]);
  });

  test('a domain covers itself and what is below it', () => {
    const names = ['example.com', 'a.Example.com', 'badexample.com', 'example.com.test'];
    expect(names.filter((name) => isInDomain(name, 'example.com'))).toEqual(names.slice(0, 2));
  });

  test('one private answer among public ones refuses the name', async () => {
    const check = (answers: string[]) =>
      checkedAddresses(
        'issuer.example',
        { allowedNetworks: [], resolve: async () => answers },
        new AbortController().signal,
      );
    await expect(check(['93.184.216.34'])).resolves.toEqual(['93.184.216.34']);
    await expect(check(['93.184.216.34', '10.0.0.1'])).rejects.toMatchObject({ fault: 'address' });
    await expect(check([])).rejects.toThrow('does not resolve');
  });
});

describe('a guarded request', () => {
  let server: Server;
  let port: number;
  let connections = 0;
  const paths: string[] = [];
  const get = (path: string, options = {}, host = '127.0.0.1') =>
    fetchJson(`https://${host}:${port}${path}`, {
      guard: LOOPBACK,
      limitBytes: 1024,
      tls: { ca },
      ...options,
    });

  beforeAll(async () => {
    const { certFile, keyFile } = certificateFiles(dir);
    server = createServer(
      { cert: readFileSync(certFile), key: readFileSync(keyFile) },
      ({ url }, response) => {
        paths.push(url!);
        if (url === '/moved') response.writeHead(302, { location: '/target' }).end();
        else if (url === '/endless') response.write('x'.repeat(2048));
        else if (url === '/stalled') response.write('{');
        else if (url === '/upgrade')
          response.writeHead(101, { connection: 'upgrade', upgrade: 'other' }).end();
        else response.end(url === '/text' ? 'BODY' : '{"fine":true}');
      },
    ).on('connection', () => connections++);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    ({ port } = server.address() as any);
  });
  afterAll(() => void server.close().closeAllConnections());

  test.each(['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])(
    'never connects to loopback as %s unless that is allowed',
    async (host) => {
      const before = connections;
      await expect(get('/', { guard: { allowedNetworks: [] } }, host)).rejects.toMatchObject({
        fault: 'address',
      });
      expect(connections).toBe(before);
    },
  );

  test('connects to the address that it checked, and resolves once', async () => {
    let lookups = 0;
    const guard = { ...LOOPBACK, resolve: async () => (lookups++ ? [] : ['127.0.0.1']) };
    await expect(
      get('/', { guard, tls: { ca, servername: 'localhost' } }, 'issuer.invalid'),
    ).resolves.toEqual({ fine: true });
    expect(lookups).toBe(1);
  });

  test.each([
    ['/moved', {}, 'redirects, which is not followed'],
    ['/endless', {}, 'sent more than 1 KiB'],
    ['/text', {}, 'did not send JSON'],
    ['/stalled', { timeoutMs: 300 }, 'did not answer within 0.3 s'],
    ['/upgrade', { timeoutMs: 300 }, 'did not answer within 0.3 s'],
    ['/', { tls: {} }, 'has a certificate that cannot be verified'],
  ])('%s %j: %s', async (path, options, message) => {
    await expect(get(path, options)).rejects.toThrow(message);
    expect(paths).not.toContain('/target');
  });

  test('refuses plain HTTP and user names', async () => {
    for (const url of [`http://127.0.0.1:${port}`, `https://user:word@127.0.0.1:${port}`])
      await expect(fetchJson(url, { guard: LOOPBACK, limitBytes: 1 })).rejects.toThrow(
        'not a plain https URL',
      );
  });
});

describe('what an issuer sends', () => {
  test.each([
    'https://a.example',
    'https://A.example:443/',
    'https://a.example/p/shoots/1-2_3/issuer',
    'https://[2606:2800::1]:6443',
  ])('%s is a plain URL', (url) => expect(isPlainUrl(url)).toBe(true));

  test.each([
    ...[
      'http://a.example',
      'HTTPS://a.example',
      'https://u@a.example',
      'https://a.example?x',
      'https://a.example/#',
      'https://a.example/ ',
      'https://a.example\n',
    ],
    ...[
      'https://a.example/../b',
      'https://a.example/%2e%2e/b',
      'https://a.example/%zz',
      'https://a.example\\@b.example',
      'https://0x7f.1',
      'https://a.example:99999',
    ],
    ...['https://ä.example', 'https://a.example/"', 'https://', `https://a.example/${'x'.repeat(2048)}`],
  ])('%j is not', (url) => expect(isPlainUrl(url)).toBe(false));

  test.each([
    [null],
    [{ jwks_uri: 1 }],
    [{ token_endpoint: 1 }],
    [{ Issuer: 'https://b.example' }],
    [{ iſſuer: 'https://b.example' }],
  ])('a document with %j is one that the API server would read otherwise', (changes) => {
    const body = changes && { issuer: 'https://a.example', jwks_uri: 'https://a.example/keys', ...changes };
    expect(() => parseDiscovery(body, 'It')).toThrow('no valid OpenID discovery document');
  });

  test('a key set has 1 to 32 keys', () => {
    const keys = (length: number) => ({ keys: Array.from({ length }, () => ({ kty: 'EC' })) });
    expect(parseKeys(keys(32), 'It')).toHaveLength(32);
    for (const length of [0, 33]) expect(() => parseKeys(keys(length), 'It')).toThrow('1 to 32 RSA');
    const mixed = [
      { kty: 'oct', k: 'secret' },
      { kty: 'RSA', n: 'A'.repeat(2000) },
      { kty: 'EC', x: '1', d: 'secret', x5c: [] },
    ];
    expect(parseKeys({ keys: mixed }, 'It')).toEqual([{ kty: 'EC', x: '1' }]);
  });

  describe('when probed', () => {
    let tenants: Awaited<ReturnType<typeof serveTenants>>;
    beforeAll(async () => void (tenants = await serveTenants(dir)));
    afterAll(() => tenants.close());
    const probe = (url: string, domains: string[] = []) =>
      probeIssuer(url, [undefined, ca], { guard: LOOPBACK, domains });

    test('it gives the CA that works, and keys that tell its own fresh token from any other', async () => {
      const [tenant, other] = [tenants.add(), tenants.add()];
      const issuer = await probe(tenant.url);
      expect(issuer).toMatchObject({ ca, algorithms: ['ES256'] });
      other.claims = tenant.url;
      const tokens = [
        tenant.token({ audience: 'new' }),
        tenant.token({ audience: 'old' }),
        other.token({ audience: 'new' }),
        tenant.token({ audience: 'new', account: 'someone:else' }),
      ];
      const claims = { audience: 'new', subject: 'system:serviceaccount:default:my-operator' };
      expect(await Promise.all(tokens.map(async (token) => isSignedBy(await token, issuer, claims)))).toEqual(
        [true, false, false, false],
      );
    });

    test.each([
      [(url: string) => ({ issuer: `${url}/` }), 'must match exactly'],
      [
        (url: string) => ({ jwks_uri: url.replace('https', 'http') }),
        'jwks_uri URL is not a plain https URL',
      ],
      [() => ({ id_token_signing_alg_values_supported: ['none', 'HS256'] }), 'must sign with'],
    ])('a wrong document is refused (%#)', async (changes, message) => {
      const tenant = tenants.add();
      tenant.faults[DISCOVERY] = (response) =>
        send(response, { ...tenant.document(), ...changes(tenant.url) });
      await expect(probe(tenant.url)).rejects.toMatchObject({
        reason: 'IssuerInvalid',
        message: expect.stringContaining(message),
      });
    });

    test('the key set is held to its size, and to the allowed domains', async () => {
      const tenant = tenants.add();
      await expect(probe(tenant.url, ['example.com'])).rejects.toThrow('outside --trust-issuer-domains');
      expect(tenant.requests).toBe(0);
      tenant.faults[KEYS] = (response) => send(response, 'x'.repeat(300_000));
      await expect(probe(tenant.url)).rejects.toThrow('more than 256 KiB');
      tenant.faults[DISCOVERY] = (response) =>
        send(response, { ...tenant.document(), jwks_uri: tenant.url.replace('127.0.0.1', 'localhost') });
      await expect(probe(tenant.url, ['127.0.0.1'])).rejects.toThrow('jwks_uri URL of issuer');
    });
  });
});

describe("a tenant's CA", () => {
  async function authority(extensions: x509.Extension[], name = 'CN=tenant') {
    const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
    const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
    const options = { name, keys, extensions, signingAlgorithm: algorithm, serialNumber: '7a7b7c7d' };
    return x509.X509CertificateGenerator.createSelfSigned(options as any, webcrypto as any);
  }
  const basic = new x509.BasicConstraintsExtension(true, undefined, true);

  test('a plain one passes, without the text around it', async () => {
    expect(plainAuthorities(`jwt: []\n${ca}trailing`)).toBe(ca);
    expect(
      plainAuthorities((await authority([basic], 'CN=tenant, O=Grüne AG')).toString('pem')),
    ).toBeDefined();
  });

  test('what OpenSSL reads and Go refuses is dropped from the bundle', async () => {
    const negativeSerial = Buffer.from((await authority([basic])).rawData)
      .toString('hex')
      .replace('02047a7b7c7d', '0204fa7b7c7d');
    const odd = [
      x509.PemConverter.encode(Buffer.from(negativeSerial, 'hex'), 'CERTIFICATE'),
      (await authority([basic, basic])).toString('pem'),
      (await authority([new x509.SubjectKeyIdentifierExtension('0102', true)])).toString('pem'),
      (
        await authority([new x509.SubjectAlternativeNameExtension([{ type: 'url', value: 'https://%zz' }])])
      ).toString('pem'),
    ];
    for (const pem of odd) {
      expect(certificatesIn(pem)).toHaveLength(1);
      expect(plainAuthorities(`${pem}\n${ca}`)).toBe(ca);
    }
  });

  test('an empty, broken or oversized bundle gives nothing', () => {
    for (const pem of [undefined, 'text', ca.replace(/\n.{8}/, '\n'), ca.repeat(200)])
      expect(plainAuthorities(pem)).toBeUndefined();
  });
});

describe('the way to a ControlPlane', () => {
  test.each([
    [{ 'insecure-skip-tls-verify': true }, {}],
    [{ 'proxy-url': 'https://proxy.example' }, {}],
    [{ 'certificate-authority': 'ca.crt' }, {}],
    [{ server: 'http://a.example' }, {}],
    [{}, { tokenFile: 'token' }],
    [{}, { 'auth-provider': { name: 'oidc' } }],
    [{}, { token: 7 }],
  ])('a kubeconfig with %j %j is refused', (cluster, user) => {
    const kubeconfig = JSON.stringify({
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      clusters: [{ name: 'a', cluster: { server: 'https://a.example', ...cluster } }],
      users: [{ name: 'a', user }],
    });
    expect(() =>
      connectionFrom(kubeconfig, { origin: 'Secret a/b', guard: LOOPBACK, authorities: [] }),
    ).toThrow('The kubeconfig in Secret a/b');
  });

  test("its namespace on the platform is the one that the platform's operator derives", () => {
    expect(platformNamespaceOf({ namespace: 'test', name: 'mcp-01' })).toBe(
      'mcp--ac6294ed-3227-8926-b364-f791fabdb843',
    );
  });
});
