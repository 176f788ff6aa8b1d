# shellcheck shell=bash
# What the scripts here share. They start in a folder that is laid out like the build tree.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
library=$PWD/src/preload/libsoftrnic-preload.so
run=("$PWD/softrnic" run)
limit=${PROGRAM_TIMEOUT:-100}

# Under two_hosts.sh the server has a host of its own, where "${on_server[@]}" COMMAND runs.
# shellcheck disable=SC2034 # the cases use it
client_address=${CLIENT_ADDRESS:-127.0.0.1}
server_address=${SERVER_ADDRESS:-127.0.0.1}
on_server=()
if [[ ${SERVER_HOST-} ]]; then
	on_server=(nsenter --target "$SERVER_HOST" --preserve-credentials --user --net --mount --ipc
		--uts env -C "$PWD" "SOFTRNIC_QP_ADDRESS=$server_address")
fi

# Meson sets these. The first would find libraries that must be found by other means, and the second
# crashes rping, which reads freed memory on its way out.
unset LD_LIBRARY_PATH MALLOC_PERTURB_
export TSAN_OPTIONS=atexit_sleep_ms=0:${TSAN_OPTIONS-}

# A sanitized library needs its runtime in programs that were built without it.
asan=$(ldd "$library" | awk '/libasan/ { print $3 }')
if [[ $asan ]]; then
	export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0
	run=(env "LD_PRELOAD=$library:$asan" "${run[@]}")
fi

fail() {
	echo "FAILED: $*"
	# A long report may be cut short, so the likeliest cause comes first.
	grep -a 'softrnic:' -- *.log 2>/dev/null | head -n 10 || true
	tail -n 40 -- *.log 2>/dev/null
	exit 1
}

skip() {
	echo "skipped: $*"
	exit 77
}

need() {
	type -P "$1" >/dev/null || skip "$1 is not installed"
}

# expect FILE PATTERN [COUNT]: the extended regular expression matches a line, or COUNT lines.
expect() {
	local found
	found=$(grep -acE -- "$2" "$1") || true
	((found == ${3:-found} && found > 0)) || fail "$1 has $found lines that match '$2'"
}

# From here on, expect_silence lets pass the portability warnings that match the pattern.
forgive() {
	forgiven+="|not portable: .*$1"
}

# As a job ends, UCX flushes each endpoint with an empty Write, though the peer may have gone by then.
# That runs out of retries, as it would on a card, and UCX does not mind.
forgive_last_flush() {
	forgiven+='|cannot reach QP [0-9]+: (closed in order by the peer|closed by the peer, with .*'
	forgiven+='|lost: Connection reset by peer|lost: Broken pipe)$'
}

expect_silence() {
	! grep -a 'softrnic:' -- *.log | grep -vE "^\$${forgiven-}" || fail "softrnic complained"
}

# A RoCE listener does not take TCP's port, so the sign of one is its port mapper.
listening() {
	[[ $("${on_server[@]}" ss -Hltn "sport = :$1") ]] ||
		[[ "${run[*]} ${SOFTRNIC_AS-}" == *\ roce* && $("${on_server[@]}" ss -Hlun 'sport = :3935') ]]
}

# await PID CONDITION...: polls, since a program gives no sign of being ready, while PID lives.
await() {
	until "${@:2}"; do
		kill -0 "$1" 2>/dev/null || fail "the server ended before '${*:2}' held"
		sleep 0.02
	done
}

# serve PORT COMMAND...: starts a server, and returns once it listens.
serve() {
	need "$2"
	timeout -k 5 "$limit" "${on_server[@]}" "${run[@]}" "${@:2}" >server.log 2>&1 &
	server=$!
	await "$server" listening "$1"
}

client() {
	need "$1"
	timeout -k 5 "$limit" "${run[@]}" "$@" >client.log 2>&1 || fail "'$*' exited with $?"
}

# Waits for a server that ends by itself.
finish() {
	wait "$server" || fail "the server exited with $?"
	expect_silence
}

stop() {
	kill "$server"
	wait "$server" || true
	expect_silence
}
