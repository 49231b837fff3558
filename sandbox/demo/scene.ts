import type { Name, Resource } from '../../src/api/resource.ts';
import type { Sandbox } from '../sandbox.ts';

/** What a scene of the demo works with. */
export interface Stage {
  sandbox: Sandbox;
  /** Prints a line about what happens next. */
  say(line: string): void;
  /** Prints a result that the scene has just checked as a user would. A failed check throws instead. */
  proved(line: string): void;
  /** `kubectl apply -R -f examples/<name>`, shown as that command. */
  applyExample(name: string): Promise<void>;
  /** Prints the steps of the object's runs and jobs as they happen, until `done` gives something truthy. */
  follow<T>(kind: Resource, name: Name, done: () => Promise<T | undefined | false>): Promise<T>;
  /** Prints the address of the object's workflow history. */
  showHistory(kind: Resource, name: Name, job?: string): void;
}

export interface Scene {
  title: string;
  play(stage: Stage): Promise<void>;
}
