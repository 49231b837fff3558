// CPU time and memory of processes, from Linux's /proc.
import { readFileSync, readdirSync } from 'node:fs';

const TICKS_A_SECOND = 100;

function read(path: string) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The process and its descendants: PostgreSQL forks, and a command may run under a shell. */
function family(pid: number): number[] {
  try {
    const threads = readdirSync(`/proc/${pid}/task`);
    const children = threads.flatMap((id) => read(`/proc/${pid}/task/${id}/children`).match(/\d+/g) ?? []);
    return [pid, ...children.map(Number).flatMap(family)];
  } catch {
    return [];
  }
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** User and system time, with that of children that have ended. */
export function cpuSeconds(pid: number) {
  const ticks = family(pid).flatMap((member) => {
    const stat = read(`/proc/${member}/stat`);
    return stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11, 15)
      .map(Number);
  });
  return sum(ticks) / TICKS_A_SECOND;
}

function megabytes(pid: number, field: RegExp) {
  const sizes = family(pid).map((member) => field.exec(read(`/proc/${member}/status`))?.[1] ?? 0);
  return (sum(sizes.map(Number)) * 1024) / 1e6;
}

/** The most that has been resident since the process began, in MB. */
export const peakMemory = (pid: number) => megabytes(pid, /VmHWM:\s*(\d+)/);

export const residentMemory = (pid: number) => megabytes(pid, /VmRSS:\s*(\d+)/);
