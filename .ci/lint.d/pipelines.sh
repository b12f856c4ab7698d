# shellcheck shell=bash
(
	set -e
	PATH="$KILLCHAIN_PIPELINES/venv/bin:$KILLCHAIN_PIPELINES/node_modules/.bin:$PATH"
	for folder in examples/pipelines internal/twins/apps; do
		cd "$folder"
		ruff check --no-cache --quiet
		ruff format --no-cache --quiet --check
		mypy --cache-dir "$KILLCHAIN_PIPELINES/mypy" .
		cd "$OLDPWD"
	done
	cd examples/pipelines
	# Node finds packages beside the file that imports them.
	cp ./*.ts tsconfig.json eslint.config.js "$KILLCHAIN_PIPELINES"
	cd "$KILLCHAIN_PIPELINES"
	tsc
	eslint ./*.ts
)
