import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { request } from 'node:http';
import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { logFile } from '../folder.ts';
import type { ProcessSpec } from '../part.ts';
import { projectFile } from '../project.ts';
import { until } from '../wait.ts';
import { isAlive, readRecord, signalGroup, type Identity, type SupervisorRecord } from './record.ts';

const SHUTDOWN_MS = 20_000;

export type Command =
  | { verb: 'port' | 'pid'; name: string }
  | { verb: 'start'; spec: ProcessSpec }
  | { verb: 'stop'; name: string; signal?: NodeJS.Signals };

function liveRecord(dir: string): SupervisorRecord | undefined {
  const record = readRecord(dir);
  return record && isAlive(record.supervisor) ? record : undefined;
}

export const isRunning = (dir: string): boolean => liveRecord(dir) !== undefined;

export function requireRunning(dir: string): SupervisorRecord {
  const record = liveRecord(dir);
  if (record) return record;
  throw new Error(`No sandbox is running in ${dir}. Start one with: authloom sandbox up --dir ${dir}`);
}

export async function ask<T = void>(dir: string, command: Command): Promise<T> {
  const { port, token } = requireRunning(dir);
  const options = {
    host: '127.0.0.1',
    port,
    method: 'POST',
    agent: false,
    headers: { authorization: token },
  };
  const reply = await new Promise((resolve, reject) => {
    request(options, (response) => resolve(json(response)))
      .on('error', reject)
      .end(JSON.stringify(command));
  });
  const { result, error } = reply as { result: T; error?: string };
  if (error) throw new Error(error);
  return result;
}

/** The supervisor stops everything when this process ends, unless it was released first. */
export async function launchSupervisor(dir: string): Promise<{ release(): Promise<void> }> {
  const log = openSync(logFile(dir, 'supervisor'), 'a');
  const child = spawn(process.execPath, [projectFile('dist/sandbox/supervisor/main.js'), dir], {
    cwd: dir,
    detached: true,
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  const lifeline = child.stdin as Socket;
  child.unref();
  lifeline.unref();
  await until('the supervisor', () => {
    if (child.exitCode !== null) throw new Error(`The supervisor failed. See ${logFile(dir, 'supervisor')}.`);
    return readRecord(dir)?.supervisor.pid === child.pid;
  });
  return { release: () => new Promise((resolve) => lifeline.end('released', resolve)) };
}

async function end(identity: Identity): Promise<void> {
  const gone = (): Promise<boolean> =>
    until(`process ${identity.pid} to end`, () => !isAlive(identity), SHUTDOWN_MS);
  if (!isAlive(identity)) return;
  signalGroup(identity.pid, 'SIGTERM');
  await gone().catch(() => {
    signalGroup(identity.pid, 'SIGKILL');
    return gone();
  });
}

/** Stops the supervisor, and whatever outlived it. False if nothing was running. */
export async function stopSupervisor(dir: string): Promise<boolean> {
  const record = readRecord(dir);
  if (!record) return false;
  const wasRunning = [record.supervisor, ...record.processes].some(isAlive);
  await end(record.supervisor);
  await Promise.all((readRecord(dir)?.processes ?? []).map(end));
  return wasRunning;
}
