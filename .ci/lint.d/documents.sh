# shellcheck shell=bash
(
	PATH=$CACHE/documents/bin:$PATH
	cd internal/document/testdata &&
		ruff check --no-cache --quiet . &&
		ruff format --no-cache --quiet --check . &&
		mypy --strict --cache-dir "$CACHE/documents/mypy" .
)
