import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJson } from '../folder.ts';

/** A PID is reused sooner or later; together with its start time it names one process. */
export interface Identity {
  pid: number;
  startedAt: string;
}

/** What a supervisor has started, on disk so that `down` works even after the supervisor was killed. */
export interface SupervisorRecord {
  supervisor: Identity;
  port: number;
  token: string;
  processes: Identity[];
}

export const recordFile = (dir: string): string => join(dir, 'state', 'supervisor.json');

export const readRecord = (dir: string): SupervisorRecord | undefined => readJson(recordFile(dir));

function stateAndStart(pid: number): (string | undefined)[] {
  if (!existsSync('/proc/self/stat')) {
    const options = { encoding: 'utf8', env: { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' } } as const;
    const { stdout } = spawnSync('ps', ['-o', 'state=,lstart=', '-p', String(pid)], options);
    const [state, ...start] = stdout.trim().split(/\s+/);
    return [state, start.join(' ')];
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return [fields[0], fields[19]];
  } catch {
    return [];
  }
}

/** Undefined if there is no such process, or only its zombie. */
export function identify(pid: number): Identity | undefined {
  const [state, startedAt] = stateAndStart(pid);
  return startedAt && !state?.startsWith('Z') ? { pid, startedAt } : undefined;
}

export const isAlive = ({ pid, startedAt }: Identity): boolean => identify(pid)?.startedAt === startedAt;

export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // Nothing is left of the group.
  }
}
