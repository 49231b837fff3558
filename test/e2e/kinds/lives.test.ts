// One file, so that one Zitadel serves all and its definitions are loaded once.
import { afterAll, expect, test } from '@jest/globals';
import { MANAGED_KINDS } from '../../../src/api/provider/objects/index.ts';
import { LIVED, closeLives } from './life.ts';
// First, since it reads all that the instance has.
import './lives/export.ts';
import './lives/mechanics.ts';
import './lives/organizations.ts';
import './lives/projects.ts';
import './lives/members.ts';
import './lives/apps.ts';
import './lives/users.ts';
import './lives/keys.ts';
import './lives/identity-providers.ts';
import './lives/corners.ts';
// These change the instance itself.
import './lives/actions.ts';
import './lives/rotation.ts';
import './lives/senders.ts';
import './lives/texts.ts';
import './lives/policies.ts';
import './lives/settings.ts';
import { useZitadel } from './world.ts';

useZitadel();
afterAll(closeLives);

test('every kind has a life', () => {
  expect(MANAGED_KINDS.map(({ key }) => key).filter((key) => !LIVED.has(key))).toEqual([]);
});
