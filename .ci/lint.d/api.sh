# shellcheck shell=bash
scripts/check-api
