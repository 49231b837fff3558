import { database } from './database/part.ts';
import { externalSecrets } from './external-secrets/part.ts';
import { controllersAfter, controlPlane, etcd, kubernetes } from './kubernetes/parts.ts';
import { mailpit, smtpSender } from './mail/parts.ts';
import { nats } from './nats/part.ts';
import { node } from './node/part.ts';
import type { Part } from './part.ts';
import { temporal } from './temporal/part.ts';
import { trust } from './trust/part.ts';
import { crds, workerAfter } from './worker/parts.ts';
import { zitadel } from './zitadel/part.ts';

const PARTS: Part[] = [
  etcd,
  kubernetes,
  controlPlane,
  crds,
  temporal,
  externalSecrets,
  mailpit,
  smtpSender,
  database,
  zitadel,
  node,
  nats,
  trust,
];

export function allParts({ worker }: { worker: boolean }): Part[] {
  const stack = [...PARTS, controllersAfter(PARTS)];
  return [...stack, workerAfter(stack, { run: worker })];
}
