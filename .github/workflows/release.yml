# Builds the packages of every platform, and keeps them as artifacts. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, also: launcher }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15 }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --requirement packaging/requirements.txt
      - if: matrix.platform == 'win32-x64'
        run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64-posix
      - name: Build
        run: |
          target=$(jq -r '.[env.PLATFORM].target' packaging/platforms.json)
          rustup toolchain install stable --profile minimal --target "$target"
          rustup default stable
          packaging/build "$target"
      - run: python packaging/pack.py "$PLATFORM" ${{ matrix.also }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check the reference plugin with the npm package
        shell: bash
        run: |
          npm install --offline ./dsh-conform-[0-9]*.tgz ./dsh-conform-"$PLATFORM"-*.tgz
          npx --no dsh-conform check ./dsh-guard-"$PLATFORM"-*.tgz --allow-uncontained --timeout 2m
