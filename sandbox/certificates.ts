import { KeyObject, webcrypto } from 'node:crypto';
import { statePath, writePrivate } from './folder.ts';
import type { Certificate } from './part.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR_MS = 3_600_000;

export const certificateFiles = (dir: string): Certificate => ({
  caFile: statePath(dir, 'tls', 'ca.crt'),
  certFile: statePath(dir, 'tls', 'server.crt'),
  keyFile: statePath(dir, 'tls', 'server.key'),
});

/** Makes an authority that signs one loopback certificate. Its key is never stored. */
export async function createCertificates(dir: string): Promise<void> {
  const x509 = await import('@peculiar/x509');
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const [authorityKeys, serverKeys] = [await newKeys(), await newKeys()];
  const signed = {
    issuer: 'CN=Authloom sandbox',
    signingKey: authorityKeys.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - HOUR_MS),
    notAfter: new Date(Date.now() + 365 * 24 * HOUR_MS),
  };
  const authority = await x509.X509CertificateGenerator.create({
    ...signed,
    subject: signed.issuer,
    publicKey: authorityKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const server = await x509.X509CertificateGenerator.create({
    ...signed,
    subject: 'CN=localhost',
    publicKey: serverKeys.publicKey,
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([
        { type: 'dns', value: 'localhost' },
        { type: 'ip', value: '127.0.0.1' },
      ]),
      await x509.AuthorityKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const { caFile, certFile, keyFile } = certificateFiles(dir);
  writePrivate(caFile, `${authority.toString('pem')}\n`);
  writePrivate(certFile, `${server.toString('pem')}\n`);
  writePrivate(
    keyFile,
    KeyObject.from(serverKeys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  );
}
