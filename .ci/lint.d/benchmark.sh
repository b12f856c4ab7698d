# shellcheck shell=bash
conda_install local-model-lint ruff mypy shellcheck
(
	PATH=$CACHE/local-model-lint/bin:$PATH
	cd scripts/benchmark &&
		shellcheck run &&
		ruff check --no-cache --quiet loop &&
		ruff format --no-cache --quiet --check loop &&
		mypy --cache-dir "$CACHE/local-model-lint/mypy-benchmark" --ignore-missing-imports --disallow-untyped-defs loop &&
		node --check loop/promptfoo.mjs
)
