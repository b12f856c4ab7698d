name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    name: Lint and test, without the corpus
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # Debian, because Ubuntu's Chromium is a snap.
      image: golang:1.26-bookworm
      # The tests that kill processes need their orphans reaped.
      options: --init --shm-size 1g
    env:
      # The third-party samples are not in the repository. Any other skip still fails.
      KILLCHAIN_CORPUS: none
      XDG_CACHE_HOME: /cache
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # The public packages are compared with those of the first release.
          fetch-depth: 0
      - name: Install Python and the basic tools
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends procps python3-venv zstd
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory '*'
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-version: 2.9.0-0
          init-shell: none
      - name: Cache Go's modules and builds
        uses: actions/cache@v6
        with:
          path: |
            /go/pkg/mod
            /cache/go-build
          key: go-${{ hashFiles('go.sum') }}
      - name: Cache the tools and models
        uses: actions/cache@v6
        with:
          path: /cache/killchain
          key: tools-${{ hashFiles('.ci/**', 'scripts/local-model', 'scripts/models/*', 'examples/pipelines/*.txt', 'examples/pipelines/package.json') }}
      - run: .ci/run

  archive:
    name: Run the archive on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - name: Keep the line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          install-only: true
      - run: scripts/release/check
