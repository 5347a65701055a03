version: 2
project_name: ecsdeploy

builds:
  - main: ./cmd/ecsdeploy
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # With the v, as go install reports it.
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, docs, examples/taskdef.json, examples/shop]

checksum:
  name_template: checksums.txt

# The archives stay in dist/, from where the release workflow publishes them.
release:
  disable: true

changelog:
  disable: true
