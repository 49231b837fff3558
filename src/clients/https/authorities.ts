import { isUtf8 } from 'node:buffer';
import { X509Certificate, createPublicKey } from 'node:crypto';

export const CA_LIMIT_BYTES = 64 * 1024;

/** The certificates of a PEM text. Undefined if it is too large, has none, or has a broken one. */
export function certificatesIn(pem: string): X509Certificate[] | undefined {
  if (pem.length > CA_LIMIT_BYTES) return undefined;
  try {
    return pem
      .match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g)
      ?.map((block) => new X509Certificate(block));
  } catch {
    return undefined;
  }
}

const EXTENSION_VALUE_DEPTH = 5;
const DEEPEST = 12;

const VALID: Record<number, (value: Buffer) => boolean> = {
  0x03: (bits) =>
    bits.length > 1 && bits.readUInt8() < 8 && bits.readUInt8(bits.length - 1) % 2 ** bits.readUInt8() === 0,
  0x0c: isUtf8,
  0x13: (text) => /^[A-Za-z0-9 '()+,./:=?-]*$/.test(text.toString('latin1')),
};

/** Strict DER as text: `TAG<children>` or `TAG:hex;`. It throws on any other encoding. */
function outline(der: Buffer, depth = 0): string {
  let text = '';
  for (let at = 0; at < der.length;) {
    const [tag, first] = [der.readUInt8(at), der.readUInt8(at + 1)];
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const length = first < 0x80 ? first : der.readUIntBE(at + 2, lengthBytes);
    const shortest = lengthBytes === 0 || (length >= 0x80 && der[at + 2] !== 0);
    const value = der.subarray(at + 2 + lengthBytes, at + 2 + lengthBytes + length);
    if (!shortest || value.length < length || depth > DEEPEST || VALID[tag]?.(value) === false)
      throw new Error('Not DER.');
    const nested = tag & 0x20 || (tag === 0x04 && depth === EXTENSION_VALUE_DEPTH);
    text += tag.toString(16).padStart(2, '0');
    text += nested ? `<${outline(value, depth + 1)}>` : `:${value.toString('hex')};`;
    at += 2 + lengthBytes + length;
  }
  return text;
}

const BYTES = '\\w+;';
const ASCII = '(?:[2-7]\\w)+;';
const OID = '06:(?:(?:(?:8[1-9a-f]|[9a-f]\\w)(?:[89a-f]\\w){0,2})?[0-7]\\w)+;';
const NOT_NEGATIVE = '02:(?:00|00[89a-f]\\w+|(?:0[1-9a-f]|[1-7]\\w)\\w*);';
const NAME = `30<(?:31<(?:30<${OID}(?:0c:${BYTES}|13:${BYTES}|16:${ASCII})>)+>)+>`;
const TIME = '(?:17:(?:3\\d){12}|18:(?:3\\d){14})5a;';
const CRITICAL = '(?:01:ff;)?';
const EXTENSIONS = Object.values({
  subjectKeyIdentifier: `0e;04<04:${BYTES}>`,
  keyUsage: `0f;${CRITICAL}04<03:${BYTES}>`,
  subjectAltName: `11;${CRITICAL}04<30<(?:82:${ASCII}|87:(?:\\w{8}|\\w{32});)+>>`,
  basicConstraints: `13;${CRITICAL}04<30<(?:01:ff;(?:02:[0-7]\\w;)?)?>>`,
  authorityKeyIdentifier: `23;04<30<80:${BYTES}(?:a1<a4<${NAME}>>82:${BYTES})?>>`,
  extendedKeyUsage: `25;${CRITICAL}04<30<(?:${OID})+>>`,
}).join('|');
const PLAIN_CERTIFICATE = new RegExp(
  `^30<30<a0<02:02;>${NOT_NEGATIVE}(30<${OID}(?:05:;)?>)${NAME}30<${TIME}${TIME}>${NAME}KEY` +
    `(?:a3<30<(?:30<06:551d(?:${EXTENSIONS})>)+>>)?>\\1(?:03:00${BYTES})>$`,
);

function isPlain({ raw, publicKey, validFrom, validTo }: X509Certificate): boolean {
  const jwk = publicKey.export({ format: 'jwk' });
  if (jwk.e !== 'AQAB' && !['P-256', 'P-384', 'P-521', 'Ed25519'].includes(jwk.crv ?? '')) return false;
  const key = createPublicKey({ key: jwk, format: 'jwk' }).export({ type: 'spki', format: 'der' });
  const shape = outline(raw).replace(outline(key), 'KEY');
  const extensions = shape.match(/<06:551d\w\w;/g) ?? [];
  const dated = [validFrom, validTo].every((time) => Date.parse(time) > 0);
  return dated && new Set(extensions).size === extensions.length && PLAIN_CERTIFICATE.test(shape);
}

/**
 * The part of a tenant's CA bundle that is safe to hand to an API server. Go refuses certificates that
 * OpenSSL accepts, and one of those would invalidate everybody's configuration. So only the plain
 * shape that cluster CAs have gets through.
 */
export function plainAuthorities(pem: string | undefined): string | undefined {
  const plain = certificatesIn(pem ?? '')?.filter((certificate) => {
    try {
      return isPlain(certificate);
    } catch {
      return false;
    }
  });
  return plain?.join('') || undefined;
}
