version: 2
project_name: chela

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish; do go run ./cmd/chela completion $shell > completions/chela.$shell; done'

builds:
  - main: ./cmd/chela
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Inlining is kept where it pays: in the standard library, SQLite and QuickJS. Elsewhere it only adds megabytes.
    flags: [-trimpath, -gcflags=all=-l, -gcflags=std=, -gcflags=modernc.org/...=]
    ldflags: ["-s -w -funcalign=4 -X github.com/chela-gateway/chela/internal/version.Number={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, docs, completions]

nfpms:
  - formats: [deb]
    description: A self-hosted AI agent gateway that runs other gateways' plugins in a sandbox
    maintainer: The Chela authors
    license: Apache-2.0
    section: net
    dependencies: [ca-certificates]
    suggests: [git, nodejs]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/chela/copyright }
      - { src: docs, dst: /usr/share/doc/chela/docs }
      - { src: completions/chela.bash, dst: /usr/share/bash-completion/completions/chela }
      - { src: completions/chela.zsh, dst: /usr/share/zsh/vendor-completions/_chela }
      - { src: completions/chela.fish, dst: /usr/share/fish/vendor_completions.d/chela.fish }

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written by hand.
changelog:
  disable: true

release:
  draft: true
