# shellcheck shell=bash
apt_install file
conda_install release-lint actionlint shellcheck
conda_install goreleaser goreleaser
"$CACHE/release-lint/bin/shellcheck" .ci/run .ci/*.d/*.sh scripts/release/check scripts/check-api
PATH=$CACHE/release-lint/bin:$PATH actionlint .github/workflows/*.yml
PATH=$PATH:$CACHE/goreleaser/bin scripts/release/check
