// Two teams and an administrator share one Zitadel, in which people also work by hand.
import { suite } from './shared.ts';
import { deleting } from './teams/deleting.ts';
import { found } from './teams/found.ts';
import { sharing } from './teams/sharing.ts';
import { useTeams } from './teams/setup.ts';

suite('teams', () => {
  useTeams();
  sharing();
  found();
  deleting();
});
