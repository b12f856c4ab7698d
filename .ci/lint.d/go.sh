# shellcheck shell=bash
conda_install lint golangci-lint
"$CACHE/lint/bin/golangci-lint" run --allow-serial-runners ./...
CGO_ENABLED=0 go build -o /dev/null ./cmd/killchain
