import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** On a large machine V8 lets the heap reach four times its live size before it collects. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=15');
  // For the workflows' thread, which starts later. V8 keeps three such spaces.
  setFlagsFromString('--max-semi-space-size=6');
  // The limit in force was set while the modules loaded, and only a collection sets a new one.
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  // Or else workflows would have it as a global.
  setFlagsFromString('--no-expose-gc');
}
