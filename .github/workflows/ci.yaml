name: CI

on:
  push:
    branches: [main]
  pull_request:
  # New advisories appear without a commit.
  schedule:
    - cron: '17 5 * * 1'
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: ['20.19', '22', '24']
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests build the last release from history.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      # The tests install Temporal, Kubernetes and the rest with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm audit --omit=dev --audit-level=high

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag authloom .
      - name: Run the image as the chart does
        run: |
          run=(docker run --rm --read-only --tmpfs /tmp --cap-drop ALL)
          "${run[@]}" --volume "$PWD/examples:/examples:ro" authloom validate -f /examples
          "${run[@]}" --entrypoint helm authloom version
