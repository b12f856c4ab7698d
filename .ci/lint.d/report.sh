# shellcheck shell=bash
# Node finds packages beside the file that imports them.
cp internal/render/report/page/{page.js,eslint.config.mjs} "$CACHE/page-lint"
(cd "$CACHE/page-lint" && node_modules/.bin/eslint page.js)
