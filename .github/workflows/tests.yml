# So far the tests have run only on Linux, and never through this workflow.
name: Tests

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
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      OPENBLAS_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y bubblewrap
      - run: python -m pip install -c constraints.txt -e '.[dev]'
      - run: batchlib fetch
      - name: Install Chromium
        run: |
          playwright install --with-deps chromium
          python - >> "$GITHUB_ENV" <<'END'
          from playwright.sync_api import sync_playwright
          with sync_playwright() as playwright:
              print(f"CHROMIUM={playwright.chromium.executable_path}")
          END
      # With CI set, a skipped test fails. The other systems lack bubblewrap, so there its tests are listed as skipped.
      - name: Run the tests of `make test`
        run: |
          [ "$RUNNER_OS" = Linux ] || unset CI
          python -m pytest -n auto --dist worksteal -m "not slow"
