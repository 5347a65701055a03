# Publishes a tagged commit: the archives that the action downloads, and the image with its SBOM.
name: release

on:
  push:
    tags: ['v*.*.*']

permissions:
  contents: write # for the release
  packages: write # for the image

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          # With go.mod's version, setup-go would take that very patch, and miss Go's security fixes.
          go-version: '1.26'
          check-latest: true
      - uses: goreleaser/goreleaser-action@v6
        with:
          install-only: true
      # This also logs in to the repository's container registry, and sets KO_DOCKER_REPO.
      - uses: ko-build/setup-ko@v0.9

      - run: make test vet-platforms release image

      - name: Publish the archives
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*.tar.gz dist/*.zip dist/checksums.txt dist/sbom/*
