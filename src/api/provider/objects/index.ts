import type { ManagedKind } from '../managed-kind.ts';
import { kinds as actions } from './actions.ts';
import { kinds as apps } from './apps.ts';
import { kinds as identityProviders } from './identity-providers.ts';
import { kinds as keys } from './keys.ts';
import { kinds as members } from './members.ts';
import { kinds as organizations } from './organizations.ts';
import { kinds as policies } from './policies.ts';
import { kinds as projects } from './projects.ts';
import { kinds as senders } from './senders.ts';
import { kinds as settings } from './settings.ts';
import { kinds as texts } from './texts.ts';
import { kinds as users } from './users.ts';

/** Parents come before what is in them. */
export const MANAGED_KINDS: ManagedKind[] = [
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
].flat();

const BY_KEY = new Map(MANAGED_KINDS.map((kind) => [kind.key, kind]));

/** The kinds with these keys, such as `Project.project`. */
export const kindsWith = (keys: readonly string[] = []): ManagedKind[] =>
  keys.flatMap((key) => BY_KEY.get(key) ?? []);
