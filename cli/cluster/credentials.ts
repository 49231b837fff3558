// Reads credentials through the modules, as the worker does.
import type { ModuleActivities } from '../../activities/core/module.ts';
import type { Module } from '../../src/api/module.ts';
import { scrub, withSecrecy } from '../../src/clients/secrecy.ts';
import { withSharedReads } from '../../src/clients/shared-reads.ts';
import type { Reading } from '../../src/plan/credential-list.ts';
import { Session, explain, type Flags } from './session.ts';

export const READS_AT_ONCE = 8;

/** No credential depends on the cluster's name, which a team may have no right to look up. */
export const withCredentials = <T>(
  flags: Flags,
  modules: Module[],
  work: (opened: ModuleActivities[]) => Promise<T>,
): Promise<T> => new Session({ ...flags, clusterName: 'unnamed' }).withModules(modules, work);

export const reading = <T>(read: () => Promise<T | undefined>): Promise<Reading<T>> =>
  withSecrecy(() =>
    withSharedReads({ many: false }, read).catch((error: unknown) => ({ problem: scrub(explain(error)) })),
  );
