// What the mail and SMS providers of the HTTP type have in common. Nothing is posted to them.
import { randomBytes } from 'node:crypto';
import { requireLengths } from '../errors.ts';

export interface Relay {
  endpoint: string;
  signingKey: string;
}

export const newSigningKey = (): string => randomBytes(18).toString('hex');

export function relayOf(request: { endpoint: string; expirationSigningKey?: object }, before?: Relay): Relay {
  requireLengths({ Endpoint: request.endpoint }, { max: 2048 });
  const signingKey = before && !request.expirationSigningKey ? before.signingKey : newSigningKey();
  return { endpoint: request.endpoint, signingKey };
}
