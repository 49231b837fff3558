import { resource } from '../../src/api/resource.ts';

export const SMTP_SENDER = resource('aws.hops.ops.com.ai/v1alpha1', 'SMTPSender');

/** The platform's one sender. Its password is the property `password` of the store's entry at `secretPath`. */
export const SENDER = {
  namespace: 'platform',
  name: 'ops',
  domain: 'ops.example.com',
  username: 'ops',
  secretPath: 'smtp/platform/ops',
};
