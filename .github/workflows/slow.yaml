name: Slow tests

on:
  schedule:
    - cron: '43 2 * * 2,5'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        command:
          - test
          - run test:faults -- authstack.campaign
          - run test:faults -- modules.campaign
          - run test:faults -- platform.campaign outages.campaign edits.campaign
    env:
      AUTHLOOM_TEST_SLOW: '1'
      AUTHLOOM_TEST_SEED: ${{ github.run_number }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests build the last release from history.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: '22'
      - uses: mamba-org/setup-micromamba@v2
      - run: npm ${{ matrix.command }}
