name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        servers: [local, docker]
    env:
      TESTENV_MODE: ${{ matrix.servers }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.27.x
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: make test TESTFLAGS='-race -count=1'

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.27.x
      - run: make verify lint
      - run: make release

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        lock: [redis, etcd]
    env:
      COMPOSE_PROFILES: ${{ matrix.lock }}
    defaults:
      run:
        working-directory: deploy
    steps:
      - uses: actions/checkout@v5
      - run: printf '%s=%s\n' POSTGRES_PASSWORD "$(openssl rand -hex 32)" VOUCHERD_JWT_SECRET "$(openssl rand -hex 32)" >.env
      - run: docker compose up --build --wait
      - run: docker compose exec -T replica-1 voucherd drill --url http://replica-1:8081 --url http://replica-2:8081 --buyers 2000 --units 200
      - if: failure()
        run: docker compose logs
