# scripts/release fills in the variables, and runs GoReleaser in a temporary
# folder that holds the files to ship.
version: 2
project_name: killchain

snapshot:
  version_template: ${version}

builds:
  - dir: ${root}
    main: ./cmd/killchain
    targets: ${targets}
    env: ${env}
    flags: [-trimpath]
    mod_timestamp: "1767225600" # the same as mtime below
    ldflags: ["-s -w -X github.com/killchain/killchain/internal/version.release={{ .Version }}"]

archives:
  - name_template: "killchain_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides: [{ goos: windows, formats: [zip] }]
    # A fixed owner, mode and time make the same source give the same bytes.
    builds_info: &executable { owner: root, group: root, mode: 0755, mtime: 2026-01-01T00:00:00Z }
    files:
      - { src: executable, dst: ., info: *executable }
      - { src: plain, dst: ., info: &plain { <<: *executable, mode: 0644 } }
      - { src: "notices/{{ .Os }}/{{ .Arch }}", dst: ., info: *plain }

checksum:
  name_template: SHA256SUMS

release:
  disable: true
