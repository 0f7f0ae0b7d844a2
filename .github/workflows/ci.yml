name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          # 3.14 runs the tests, and 3.15 the core package from a wheel.
          python-version: |
            3.15
            3.14
      - run: bash .ci/run
