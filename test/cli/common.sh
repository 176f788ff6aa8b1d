# shellcheck shell=bash
# What the interop tests of serve and ping share. $SOFTRNIC is the command under test.
PATH=$PATH:/usr/sbin:/sbin

fail() { echo "FAIL: $*" >&2; exit 1; }
skip() { echo "$*"; exit 77; }

require() {
	local tool
	for tool; do
		command -v "$tool" >/dev/null || skip "$tool is not installed"
	done
}

# await COMMAND...: until it succeeds.
await() {
	local deadline=$((SECONDS + 90))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

# serve_once LOG FLAG...: sets $server to its process id.
serve_once() {
	: >"$1"
	timeout 200 "$SOFTRNIC" serve --once "${@:2}" >>"$1" &
	# shellcheck disable=SC2034
	server=$!
	await grep -q '^listening on' "$1"
}

digest_in() { grep -oP 'sha256 \K[0-9a-f]{64}' "$1"; }
