name: Newest agents

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install pyte
      - run: rustup update stable --no-self-update
      - run: cargo build --locked
      - name: Run the core of the suite on each agent's newest release
        run: sudo env "PATH=$PATH" tests/agents/releases --table "$GITHUB_STEP_SUMMARY"
