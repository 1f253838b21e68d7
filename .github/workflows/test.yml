name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install the programs that the tests run
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y tmux git-lfs jq vim less htop zsh fish openssh-server
          sudo mkdir -p /run/sshd
      - name: Install the programs that the tests run
        if: runner.os == 'macOS'
        run: brew install tmux git-lfs jq htop fish bash
      - run: rustup update stable --no-self-update
      - run: cargo test --locked
