# shellcheck shell=bash
conda_install local-model-lint ruff mypy shellcheck
(
	PATH=$CACHE/local-model-lint/bin:$PATH
	python=${XDG_CACHE_HOME:-$HOME/.cache}/killchain/local-model/env/bin/python
	shellcheck scripts/local-model .ci/setup.d/50-local-model.sh &&
		cd scripts/models &&
		ruff check --no-cache . &&
		ruff format --no-cache --check . &&
		mypy --cache-dir "$CACHE/local-model-lint/mypy" --python-executable "$python" .
)
