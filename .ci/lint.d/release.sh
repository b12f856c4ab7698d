# shellcheck shell=bash
apt_install file
conda_install release-lint actionlint shellcheck
(
	PATH=$CACHE/release-lint/bin:$PATH
	shellcheck .ci/run .ci/*.d/*.sh scripts/release/check scripts/check-api
	actionlint .github/workflows/*.yml
)
scripts/release/check
