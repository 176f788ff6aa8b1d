#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] datagrams.sh CASE [ARGUMENT...]
#
# Runs Debian's UD and UC programs.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh
run+=(--as roce --require-rdma)

# pingpong PROGRAM [FLAG...]. With -c the server reports a page that is not what was sent.
case_pingpong() {
	serve 18515 "$@" -c -g 0
	client "$@" -c -g 0 "$server_address"
	finish
	expect client.log '^1000 iters in'
	! grep 'invalid data' server.log || fail "the data is wrong"
}

case_libfabric() {
	serve 47592 fi_pingpong -p verbs -e dgram -c -I 20
	client fi_pingpong -p verbs -e dgram -c -I 20 "$server_address"
	finish
	expect client.log '^64 +20 +=20 '
	expect client.log '^4k +20 +=20 '
}

# perftest PROGRAM TYPE SIZE ITERATIONS [FLAG...]
case_perftest() {
	local command=("$1" -F -c "$2" -s "$3" -n "$4" "${@:5}")

	serve 18515 "${command[@]}"
	client "${command[@]}" "$server_address"
	finish
	expect client.log "^ $3 +$4 "
}

"case_$1" "${@:2}"
