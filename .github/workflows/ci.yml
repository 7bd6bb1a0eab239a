name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests make network namespaces, change user, and run under the sanitizers.
      options: --privileged --init
    steps:
      - name: Install what the next steps need
        run: |
          apt-get update --quiet=2
          apt-get install --quiet=2 --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run every check
        run: |
          git config --global --add safe.directory "$PWD"
          bash .ci/run
