name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test builds an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    env:
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
      MAINTAINER: ${{ vars.MAINTAINER || github.repository_owner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make the files
        run: >-
          scripts/release --tag "$GITHUB_REF_NAME" --url "$HOMEPAGE/releases/download/$GITHUB_REF_NAME"
          --homepage "$HOMEPAGE" --maintainer "$MAINTAINER"
      - name: Publish them
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/release/*
        env:
          GH_TOKEN: ${{ github.token }}
