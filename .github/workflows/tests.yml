name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # The test suite sends POSIX signals, so Windows runs only the check below.
  suite:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", tests: test-all }
          - { os: ubuntu-latest, python: "3.15", tests: test }
          - { os: macos-latest, python: "3.13", tests: test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.tests }} PYTHON=python

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint docs PYTHON=python

  platform:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install .
      - run: python validation/platform_check.py

  # We rest on private parts of these, so we want to know before their next release breaks us.
  newest:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.x", pip: "" }
          - { python: "3.x", pip: "--pre" }
          - { python: "3.16", pip: "--pre" }
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          allow-prereleases: true
          check-latest: true
      - run: make .venv/installed-dev PYTHON=python
      # This goes past the upper bounds in pyproject.toml on purpose.
      - run: .venv/bin/pip install --upgrade ${{ matrix.pip }} numpy scipy pandas numba llvmlite joblib
      - run: .venv/bin/pip list
      - run: make test
