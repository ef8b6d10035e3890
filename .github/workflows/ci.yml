name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # The runner itself will not do: its Chromium is a snap, which cannot open files in /tmp, and
    # its user is not root. The image has the oldest Rust that we support.
    container:
      image: rust:1.95-bookworm
      # The two-host tests make network namespaces, and the tests of killed jobs leave orphans.
      options: --privileged --init --shm-size=2g
    steps:
      - uses: actions/checkout@v5
      # Debian 12's Node.js is too old for Playwright.
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: rustup component add clippy rustfmt
      - run: .ci/run
