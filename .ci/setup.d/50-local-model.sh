# shellcheck shell=bash
# A real language model, a real Whisper and a speech engine.

apt_install espeak-ng

# serve_local VARIABLE OPTION... starts one server and exports its address.
# Only a refused download (exit 3) lets the tests that need it skip.
serve_local() {
	local variable=$1 dir pid address status=0
	shift
	dir=$(mktemp -d)
	mkfifo "$dir/out"
	scripts/local-model --port 0 --whisper-port 0 --threads 1 "$@" >"$dir/out" &
	pid=$!
	if read -r _ address <"$dir/out"; then
		on_exit "kill $pid"
		export "$variable=$address"
	else
		wait "$pid" || status=$?
	fi
	rm -r "$dir"
	((status == 3)) || return "$status"
	export KILLCHAIN_MODEL_REFUSED=1
}

serve_local KILLCHAIN_TEST_MODEL --model granite-4.0-350m --whisper none
serve_local KILLCHAIN_TEST_WHISPER --model none --whisper small
