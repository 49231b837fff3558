import type { Manifest } from '../src/api/resource.ts';
import type { Kube } from '../src/clients/kube/kube.ts';
import type { Program } from './programs/catalog.ts';

/** One piece of the sandbox. Its code runs in whoever starts it; its processes run under the supervisor. */
export interface Part {
  name: string;
  /** Parts that must be ready first. `kubernetes` gives `context.kube`; `controlplane` the second server. */
  after?: string[];
  /** Installed before anything starts, unless they are on PATH. */
  programs?: Program[];
  /** The controller managers start after such parts: their garbage collectors are slow to notice new kinds. */
  installsCrds?: boolean;
  /** Runs before any part starts: the place to `extend` another part's process. */
  prepare?(context: Context): Promise<void>;
  /** Resolves once the part is usable. It may run again in a running sandbox. */
  start(context: Context): Promise<void>;
}

/** Ready when a GET answers 200, or when a loopback port accepts a connection. */
export type Readiness = { url: string; caFile?: string; headers?: Record<string, string> } | { port: number };

export interface ProcessSpec {
  /** Names its log, `DIR/logs/<name>.log`, and is what `stop`, `start` and `restart` take. */
  name: string;
  /** Printed once it is ready. A stand-in says that it is one. */
  label: string;
  command: string;
  args?: string[];
  /** Added to PATH, HOME (inside DIR), TMPDIR and LANG. Nothing else is inherited. */
  env?: Record<string, string>;
  /** DIR by default. */
  cwd?: string;
  /** For a program that refuses to run as root. */
  uid?: number;
  gid?: number;
  /** Sent to its process group; SIGKILL follows after a few seconds. SIGTERM by default. */
  stopSignal?: NodeJS.Signals;
  ready?: Readiness;
}

export type Extension = Pick<ProcessSpec, 'args' | 'env'>;

/** Paths of PEM files. */
export interface Certificate {
  certFile: string;
  keyFile: string;
  caFile: string;
}

export type Cluster = 'main' | 'controlplane';

export interface Context {
  readonly dir: string;
  /** What `DIR/env` holds so far. */
  readonly env: Record<string, string>;
  /** Admin of the main API server. */
  readonly kube: Kube;
  /** Admin of the second API server. */
  readonly controlPlane: Kube;
  /** A path inside `DIR/state`, which every `up` empties. The folder that holds it is created. */
  path(...segments: string[]): string;
  /** The program's absolute path. */
  program(name: Program): Promise<string>;
  /** A free loopback port. One name gives one port for the sandbox's life, whichever part asks. */
  port(name: string): Promise<number>;
  /** A server certificate for localhost and 127.0.0.1, from the sandbox's one authority. */
  certificate(): Promise<Certificate>;
  /** Starts a supervised process, in place of any of that name, and waits until it is ready. */
  run(spec: ProcessSpec): Promise<void>;
  /** Adds arguments and variables to a process that has yet to start. A `--flag=value` replaces its namesake. */
  extend(processName: string, extension: Extension): void;
  /** Adds variables to `DIR/env`. */
  setEnv(variables: Record<string, string>): void;
  /** Server-side apply of objects or YAML text. CRDs go first, and are served by the time it returns. */
  apply(manifests: Manifest[] | string, cluster?: Cluster): Promise<void>;
  /** Prints a line about something that is not a process. */
  report(label: string): void;
}
