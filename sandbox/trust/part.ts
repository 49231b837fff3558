import { existsSync } from 'node:fs';
import { writePrivate } from '../folder.ts';
import type { Part } from '../part.ts';

const NO_ISSUERS = 'apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: []\n';

export const trust: Part = {
  name: 'trust',
  after: ['kubernetes', 'controlplane'],
  prepare(context) {
    const file = context.path('trust', 'authentication', 'config.yaml');
    if (!existsSync(file)) writePrivate(file, NO_ISSUERS);
    context.extend('apiserver', { args: [`--authentication-config=${file}`] });
    return Promise.resolve();
  },
  start: () => Promise.resolve(),
};
