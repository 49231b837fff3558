import { expect, test } from '@jest/globals';
import { isLocalHost } from '../../../src/api/hosts.ts';

test.each([
  'localhost',
  '127.0.0.1',
  '[::1]',
  'zitadel',
  'zitadel.auth.svc',
  'Zitadel.auth.svc.cluster.local',
  'zitadel.auth.svc.cluster.local.',
])('%s may get a credential in plaintext', (host) => expect(isLocalHost(host)).toBe(true));

test.each([
  'id.example.com',
  'zitadel.auth',
  'zitadel.svc.example.com',
  '127.0.0.1.example.com',
  'localhost.example.com',
  '10.0.0.1',
  '134744072',
  'ai.',
  '[2001:db8::1]',
  '',
])('"%s" may not', (host) => expect(isLocalHost(host)).toBe(false));
