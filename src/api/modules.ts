import { authstackModule } from './authstack/module.ts';
import type { Module } from './module.ts';
import { natsModule } from './nats/module.ts';
import { providerModule } from './provider/module.ts';
import { trustModule } from './trust/module.ts';
import { zitadelModule } from './zitadel/module.ts';

export const MODULES: Module[] = [authstackModule, providerModule, zitadelModule, trustModule, natsModule];
