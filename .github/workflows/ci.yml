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
    container: python:3.11-bookworm  # Ubuntu has Chromium only as a snap
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
