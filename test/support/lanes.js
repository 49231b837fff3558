import TestRunner from 'jest-runner';

// Two workers with one module would fight over its objects, so a module's files run one after another.
const LANES = [/\/e2e\/(authstack|provider|cli|deploy)\//, /\/e2e\/(nats|trust)\/|nats-/, /./];
// These need the modules of more than one lane.
const ALONE = /\/faults\/|\/zitadel\/auth-stack|\/crd-deletion/;

/** Runs the lanes side by side in the one sandbox, since most of a test's time is spent waiting. */
export default class LaneRunner extends TestRunner {
  async runTests(tests, watcher, options) {
    const laneOf = ({ path }) => (ALONE.test(path) ? -1 : LANES.findIndex((lane) => lane.test(path)));
    const run = async (lane) => {
      const files = tests.filter((test) => laneOf(test) === lane);
      if (files.length > 0) await super.runTests(files, watcher, { ...options, serial: false });
    };
    await Promise.all(LANES.map((_pattern, lane) => run(lane)));
    await run(-1);
  }
}
