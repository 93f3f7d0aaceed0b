# Builds the packages of a tagged version, and attaches them to its release.
name: Release

on:
  push:
    tags: ["[0-9]+.[0-9]+.[0-9]+"]

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        # PHP's own images give the archives for PIE, and Debian's give its packages.
        image: ["php:8.2-cli-bookworm", "php:8.3-cli-bookworm", "php:8.4-cli-bookworm", "php:8.5-cli-bookworm", "debian:12", "debian:13"]
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends build-essential ca-certificates curl git libclang-dev python3
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - if: startsWith(matrix.image, 'php')
        run: make dist
      - if: startsWith(matrix.image, 'debian')
        run: scripts/install-packages build && make deb
      - run: php -d extension="$PWD/modules/async_pool.so" --ri async_pool
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ strategy.job-index }}
          path: |
            modules/*.tgz
            modules/*.deb

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
