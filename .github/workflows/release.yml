# Builds the packages of a tagged version, attaches them to its release, and publishes the bridge.
name: Release

on:
  push:
    tags: ["[0-9]+.[0-9]+.[0-9]+"]

jobs:
  # PHP's own images give the archives for PIE, and Debian's give its packages.
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image:
          - debian:12
          - debian:13
          - php:8.2-cli-bookworm
          - php:8.3-cli-bookworm
          - php:8.4-cli-bookworm
          - php:8.5-cli-bookworm
          - php:8.2-cli-alpine
          - php:8.3-cli-alpine
          - php:8.4-cli-alpine
          - php:8.5-cli-alpine
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: grep -x "version = \"$GITHUB_REF_NAME\"" Cargo.toml
      # GitHub's actions do not run inside an Alpine container on arm64, so the job starts the container itself.
      - run: docker run --rm --volume "$PWD:/async_pool" --workdir /async_pool ${{ matrix.image }} sh scripts/build-in-image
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
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: packages
          merge-multiple: true
      # The token needs the right to write to the bridge's repository.
      - run: gh auth setup-git && scripts/publish-bridge "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY-bridge.git"
        env:
          GH_TOKEN: ${{ secrets.BRIDGE_TOKEN }}
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes packages/*
        env:
          GH_TOKEN: ${{ github.token }}
