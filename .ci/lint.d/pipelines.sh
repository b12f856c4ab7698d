# shellcheck shell=bash
(
	set -e
	cd examples/pipelines
	PATH="$KILLCHAIN_PIPELINES/venv/bin:$KILLCHAIN_PIPELINES/node_modules/.bin:$PATH"
	ruff check --no-cache --quiet
	ruff format --no-cache --quiet --check
	mypy --cache-dir "$KILLCHAIN_PIPELINES/mypy" .
	# Node finds packages beside the file that imports them.
	cp ./*.ts tsconfig.json eslint.config.js "$KILLCHAIN_PIPELINES"
	cd "$KILLCHAIN_PIPELINES"
	tsc
	eslint ./*.ts
)
