import { KeyObject, webcrypto } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

export interface Pair {
  cert: string;
  key: string;
}

/** `issue` gives a certificate that serves a server and a client alike. */
export async function createAuthority(name: string) {
  const keys = await newKeys();
  const signed = (days: number) => ({
    issuer: `CN=${name}`,
    signingKey: keys.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
  });
  const own = await x509.X509CertificateGenerator.create({
    ...signed(1),
    subject: `CN=${name}`,
    publicKey: keys.publicKey,
    extensions: [new x509.BasicConstraintsExtension(true, undefined, true)],
  });
  async function issue(host: string, days = 1): Promise<Pair> {
    const { publicKey, privateKey } = await newKeys();
    const names = new x509.SubjectAlternativeNameExtension([
      { type: isIP(host) ? 'ip' : 'dns', value: host },
    ]);
    const fields = { ...signed(days), subject: 'CN=test', publicKey, extensions: [names] };
    return {
      cert: (await x509.X509CertificateGenerator.create(fields)).toString('pem'),
      key: KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    };
  }
  return { ca: own.toString('pem'), issue };
}

/** A nats-server's `tls` block, with its files under `parent`. With `ca` it demands a client certificate. */
export function tlsBlock(parent: string, files: Pair & { ca?: string }, more = '') {
  const dir = mkdtempSync(join(parent, 'tls-'));
  const lines = Object.entries(files).map(([name, pem]) => {
    writeFileSync(join(dir, name), pem);
    return `${name}_file: ${JSON.stringify(join(dir, name))}`;
  });
  return `tls {\n${lines.join('\n')}\nverify: ${'ca' in files}\ntimeout: 20\n${more}\n}\n`;
}
