name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, command: .ci/run }
          - { system: macos-15, command: cargo test --locked }
          - { system: windows-2025, command: cargo test --locked }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Windows'
        uses: ilammy/setup-nasm@v1
      - run: ${{ matrix.command }}

  binary:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          - { system: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { system: ubuntu-24.04, target: aarch64-unknown-linux-gnu }
          - { system: ubuntu-24.04, target: x86_64-pc-windows-gnu }
          - { system: macos-15, target: aarch64-apple-darwin }
          - { system: macos-15, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.target }}
      - run: .ci/binary ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/binaries/${{ matrix.target }}

  packages:
    needs: [test, binary]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          path: target/binaries
      - run: .ci/pack target/binaries target/dist
        env:
          REPOSITORY: ${{ github.repository }}
      - name: Check that the tag names this version
        run: test -e "target/dist/clawmcp-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/dist
