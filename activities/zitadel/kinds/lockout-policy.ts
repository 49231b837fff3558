import { LOCKOUT_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { LockoutPolicy } from '../../../src/api/zitadel/schema.ts';
import { lockoutSettings, type Lockout } from '../../../src/plan/zitadel/password-policy.ts';
import { policy } from '../policy.ts';
import { present } from '../session.ts';

export const lockoutPolicy = policy<LockoutPolicy, Lockout>({
  kind: LOCKOUT_POLICY,
  noun: 'lockout policy',
  wanted: lockoutSettings,
  preset: { maxPasswordAttempts: 0, maxOtpAttempts: 0 },

  async get({ admin, management }, orgId) {
    const reply = await (orgId ? management : admin).getLockoutPolicy({}, { orgId });
    const { isDefault, maxPasswordAttempts, maxOtpAttempts } = present(reply.policy);
    return {
      isDefault,
      values: {
        maxPasswordAttempts: maxPasswordAttempts.toNumber(),
        maxOtpAttempts: maxOtpAttempts.toNumber(),
      },
    };
  },

  updateDefault: ({ admin }, values) => admin.updateLockoutPolicy(values),
  addCustom: ({ management }, values, org) => management.addCustomLockoutPolicy(values, org),
  updateCustom: ({ management }, values, org) => management.updateCustomLockoutPolicy(values, org),
  reset: ({ management }, org) => management.resetLockoutPolicyToDefault({}, org),
});
