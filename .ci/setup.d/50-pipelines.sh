# shellcheck shell=bash
# The frameworks of examples/pipelines and internal/twins, installed again only when their pins change.
export KILLCHAIN_PIPELINES="$CACHE/pipelines"
pins=$(cat examples/pipelines/{requirements.txt,requirements-dev.txt,package.json} internal/twins/apps/requirements.txt | sha256sum)
if [ "$(cat "$KILLCHAIN_PIPELINES/pins" 2>/dev/null)" != "$pins" ]; then
	python3 -m venv "$KILLCHAIN_PIPELINES/venv"
	"$KILLCHAIN_PIPELINES/venv/bin/pip" install --quiet -r examples/pipelines/requirements-dev.txt -r internal/twins/apps/requirements.txt
	cp examples/pipelines/package.json "$KILLCHAIN_PIPELINES"
	(cd "$KILLCHAIN_PIPELINES" && npm install --silent --no-audit --no-fund --ignore-scripts)
	echo "$pins" >"$KILLCHAIN_PIPELINES/pins"
fi
