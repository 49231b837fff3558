// What the tests of rotation share.
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from '@jest/globals';
import type { Kind } from '../../../src/api/kind.ts';
import { ROTATED, ROTATE_AT, ROTATE_OVERLAP, rotationsOf } from '../../../src/api/rotation.ts';
import { unique } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { cluster, type Server, type Space } from './support.ts';

const REREAD_MS = 2000;

export const recordOf = async (space: Space, kind: Kind, name: string) =>
  Object.values(rotationsOf(await space.get(kind, name)))[0] ?? {};

export const request = (space: Space, kind: Kind, name: string, options = '') =>
  space.annotate(kind, name, { [ROTATE_AT]: unique('now') + options });

/** Waits for this reason of the condition Rotated, and gives its message. */
export const told = (space: Space, kind: Kind, name: string, reason: string): Promise<string> =>
  eventually(async () => {
    const { conditions } = (await space.get(kind, name)).status;
    const found = conditions.find(({ type }: any) => type === ROTATED);
    expect([found?.reason, found?.message]).toEqual([reason, expect.any(String)]);
    return found.message;
  });

/** Gives the new key, once it is stored. */
export async function rotate(space: Space, kind: Kind, name: string, options = '') {
  const before = (await recordOf(space, kind, name)).id;
  await request(space, kind, name, options);
  return eventually(async () => {
    const object = await space.get(kind, name);
    const { id } = Object.values(rotationsOf(object))[0] ?? {};
    if (id === before) throw new Error(`Not rotated: ${JSON.stringify(object.status.conditions)}`);
    return id!;
  });
}

export const ended = (space: Space, kind: Kind, name: string) =>
  eventually(async () => {
    await told(space, kind, name, 'Rotated');
    expect((await recordOf(space, kind, name)).retiring).toBeUndefined();
  });

export async function endOverlap(space: Space, kind: Kind, name: string) {
  await space.annotate(kind, name, { [ROTATE_OVERLAP]: '0' });
  await ended(space, kind, name);
  await space.annotate(kind, name, { [ROTATE_OVERLAP]: null });
}

/** Gives a User's creds once this key has signed them. */
export const signedBy = (space: Space, kind: Kind, user: string, key: string) =>
  eventually(async () => {
    const { metadata } = await cluster.ready(kind, space.at(user));
    expect(metadata.labels['user.nauth.io/signed-by']).toBe(key);
    return space.creds(user);
  });

/** Logs in again and again, to each node in turn, and reads its Secret only every few seconds. */
export async function startClient(space: Space, user: string, nodes: Server[]) {
  let [creds, readAt, logins, refused, isRunning] = [await space.creds(user), Date.now(), 0, 0, true];
  async function run() {
    while (isRunning) {
      if (Date.now() > readAt + REREAD_MS) [creds, readAt] = [await space.creds(user), Date.now()];
      if (!(await nodes[logins++ % nodes.length]!.admits(creds))) refused++;
      await delay(200);
    }
  }
  const running = run();
  // A test that fails does not stop it: the end of its servers does.
  running.catch(() => undefined);
  return {
    has: (wanted: string) => eventually(() => expect(creds === wanted).toBe(true)),
    /** Gives how often it was refused. */
    async stop() {
      isRunning = false;
      await running;
      return refused;
    },
  };
}
