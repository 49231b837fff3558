import { authstackScene } from './authstack.ts';
import { natsScene } from './nats.ts';
import { providerScene } from './provider.ts';
import type { Scene } from './scene.ts';
import { ssoScene } from './sso.ts';
import { trustScene } from './trust.ts';
import { zitadelScene } from './zitadel.ts';

/** In the order in which they play. The key is what `authloom demo` takes as an argument. */
export const SCENES: Record<string, Scene> = {
  authstack: authstackScene,
  sso: ssoScene,
  provider: providerScene,
  trust: trustScene,
  nats: natsScene,
  zitadel: zitadelScene,
};
