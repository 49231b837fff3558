import type { Calls } from './calls.ts';
import { calls as actions } from './actions.ts';
import { calls as apps } from './apps.ts';
import { calls as identityProviders } from './identity-providers.ts';
import { calls as keys } from './keys.ts';
import { calls as members } from './members.ts';
import { calls as organizations } from './organizations.ts';
import { calls as policies } from './policies.ts';
import { calls as projects } from './projects.ts';
import { calls as senders } from './senders.ts';
import { calls as settings } from './settings.ts';
import { calls as texts } from './texts.ts';
import { calls as users } from './users.ts';

/** By the kind's key. */
export const CALLS = new Map<string, Calls>(
  [
    organizations,
    projects,
    members,
    apps,
    users,
    policies,
    texts,
    settings,
    identityProviders,
    senders,
    actions,
    keys,
  ].flat(),
);
