import { PASSWORD_COMPLEXITY_POLICY } from '../../../src/api/zitadel/kinds.ts';
import type { PasswordComplexityPolicy } from '../../../src/api/zitadel/schema.ts';
import { complexitySettings, type Complexity } from '../../../src/plan/zitadel/password-policy.ts';
import { policy } from '../policy.ts';
import { present } from '../session.ts';

export const passwordComplexityPolicy = policy<PasswordComplexityPolicy, Complexity>({
  kind: PASSWORD_COMPLEXITY_POLICY,
  noun: 'password complexity policy',
  wanted: complexitySettings,
  preset: { minLength: 8, hasUppercase: true, hasLowercase: true, hasNumber: true, hasSymbol: true },

  async get({ admin, management }, orgId) {
    const reply = await (orgId ? management : admin).getPasswordComplexityPolicy({}, { orgId });
    const { isDefault, minLength, details: _details, ...rest } = present(reply.policy);
    return { isDefault, values: { ...rest, minLength: minLength.toNumber() } };
  },

  updateDefault: ({ admin }, values) => admin.updatePasswordComplexityPolicy(values),
  addCustom: ({ management }, values, org) => management.addCustomPasswordComplexityPolicy(values, org),
  updateCustom: ({ management }, values, org) => management.updateCustomPasswordComplexityPolicy(values, org),
  reset: ({ management }, org) => management.resetPasswordComplexityPolicyToDefault({}, org),
});
