import { PROJECT } from '../../../../src/api/provider/objects/projects.ts';
import { life } from '../life.ts';

life(PROJECT, async (team) => ({
  spec: { orgId: await team.org(), name: 'Shop' },
  changes: [{ name: 'Store', projectRoleAssertion: true, projectRoleCheck: true, hasProjectCheck: true, privateLabelingSetting: 'PRIVATE_LABELING_SETTING_ENFORCE_PROJECT_RESOURCE_OWNER_POLICY' }],
  fixed: { orgId: await team.org() },
}));
