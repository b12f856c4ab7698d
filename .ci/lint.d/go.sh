# shellcheck shell=bash
conda_install lint golangci-lint
"$CACHE/lint/bin/golangci-lint" run --allow-serial-runners ./...
(cd internal/sdktest && "$CACHE/lint/bin/golangci-lint" run --allow-serial-runners ./...)
