import type { UserClaims } from '../../api/nats/claims.ts';
import { wait, type Problem } from '../../api/problem.ts';

/** What a client's CONNECT line holds beside the JWT: a key, a signature, its options and a short name. */
const BESIDE_JWT = 350;
/** The header, the signature and the two dots. */
const ENVELOPE = 134;
/** `sub`, `jti`, `iat`, `type` and `version`, as JSON. */
const ADDED_CLAIMS = 153;
const LIMIT_POLL_MS = 30_000;

export const LOGIN_TOO_LONG = 'LoginTooLong';

/** Of the JWT that these claims would give. */
export const jwtLengthOf = (template: Omit<UserClaims, 'sub'>): number =>
  ENVELOPE + Math.ceil(((Buffer.byteLength(JSON.stringify(template)) + ADDED_CLAIMS) * 4) / 3);

/** The server closes the connection of a client whose login is longer than a line may be. */
export function loginTooLong(jwtLength: number, maxControlLine = Infinity): Problem | undefined {
  const needed = jwtLength + BESIDE_JWT;
  if (needed <= maxControlLine) return undefined;
  return wait(
    LOGIN_TOO_LONG,
    `A login with this User's JWT takes about ${needed} bytes, and the server's max_control_line is ${maxControlLine}. Use fewer subjects, or raise that setting on every node.`,
    LIMIT_POLL_MS,
  );
}
