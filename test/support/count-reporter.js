/** Ends a run with one plain line, for whatever reads a CI log. A file that could not run counts as a failure. */
export default class CountReporter {
  onRunComplete(_contexts, { numPassedTests, numFailedTests, numPendingTests, testResults }) {
    const broken = testResults.filter((file) => file.testExecError && file.numFailingTests === 0).length;
    const skipped = numPendingTests > 0 ? `, ${numPendingTests} skipped` : '';
    // Jest prints its own summary after every other reporter.
    process.once('exit', () =>
      console.log(`${numPassedTests} passed, ${numFailedTests + broken} failed${skipped}`),
    );
  }
}
