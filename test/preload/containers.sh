#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] containers.sh CASE [ARGUMENT...]
#
# What a program in a container needs: an address that its peers can reach, or else a message that
# says so.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh

# chooses GID REASON COMMANDS: in a network with the links a and b, which the COMMANDS of ip set up.
chooses() {
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --map-root-user --net bash -ec 'ip -batch - <<<"$0"; exec "$@"' "link set lo up
		link add name a up type veth peer name a2
		link add name b up type veth peer name b2
		link set dev a2 up
		link set dev b2 up
		${3//;/$'\n'}" "${run[@]}" -v --qp-address auto ibv_devinfo -v >choice.log 2>&1 ||
		fail "ibv_devinfo failed after '$3'"
	expect choice.log "GID\[ *0\]:\s*(::ffff:)?$1,"
	expect choice.log "^softrnic: qp-address auto is \[?$1\]?, .*$2" 1
}

case_auto() {
	local a='address add 192.0.2.1/24 dev a' b='address add 198.51.100.1/24 dev b'
	local a6='address add 2001:db8:a::1/64 dev a nodad' b6='address add 2001:db8:b::1/64 dev b nodad'
	local via_b='route add default via 198.51.100.9'

	need ibv_devinfo
	chooses 127.0.0.1 'no other interface' 'address add fe80::1/64 dev a nodad'
	chooses 198.51.100.1 'one interface' "$b; address add 198.51.100.2/24 dev b label b:1"
	chooses 198.51.100.1 'one interface' "$a; $b; link set dev a down"
	chooses 198.51.100.1 'one interface' "$a; $b; link set dev a2 down"
	chooses 198.51.100.1 'one interface' "$a6; $b; address add 203.0.113.1/32 dev lo"
	chooses 192.0.2.1 'first of several' "$a; $b; route add unreachable default"
	chooses 198.51.100.1 'default route' "$a; $b; $via_b"
	chooses 198.51.100.1 'default route' "$a; $b; route add default dev b"
	chooses 198.51.100.1 'default route' "$a; $b; route add default nexthop via 198.51.100.9 nexthop via 192.0.2.9"
	chooses 198.51.100.1 'default route' "$a; $b; route add default via 192.0.2.9 metric 9; $via_b"
	chooses 198.51.100.1 'default route' "address add 203.0.113.1/24 dev b; $b; $via_b"
	chooses 203.0.113.1 'default route' "address add 203.0.113.1/32 dev lo; $b; $via_b src 203.0.113.1"
	chooses 2001:db8:a::1 'one interface' "$a6"
	chooses 2001:db8:b::1 'default route' "$a6; $b6; route add default via fe80::9 dev b"
}

# The option overrides the address that two_hosts.sh has put in the environment.
case_reaches() {
	run+=(--qp-address auto)
	forgive 'names its peer by QP number'
	serve 18515 "$@" -g 0 -n 10
	client "$@" -g 0 -n 10 "$server_address"
	finish
	expect client.log "local address.*GID ::ffff:$client_address"
	expect client.log "remote address.*GID ::ffff:$server_address"
}

advice='^softrnic: QP .* another network namespace, give every end --qp-address auto'

# advised PROGRAM END...: each END, which is client or server, is told what to set, and only once.
advised() {
	local client end

	serve 18515 "$1" -g 0
	timeout "$limit" "${run[@]}" "$1" -g 0 "$server_address" >client.log 2>&1 &
	client=$!
	for end in "${@:2}"; do
		await "$server" grep -qE "$advice" "$end.log"
	done
	kill "$server" "$client" 2>/dev/null || true
	for end in "${@:2}"; do
		expect "$end.log" "$advice" 1
	done
}

case_mistake() {
	run+=(--as roce --qp-address 127.0.0.1)
	advised "$@"
}

case_one_end_forgets() {
	run+=(--as roce)
	unset SOFTRNIC_QP_ADDRESS
	advised ibv_rc_pingpong client server
}

# The ends share a loopback interface on a host that has a network too, and outlast the device's wait.
case_no_mistake() {
	local kind port=18515 pids=() pid

	run+=(--as roce --qp-address 127.0.0.1 --fault delay:ms=300)
	on_server=()
	for kind in rc uc ud; do
		serve $((++port)) "ibv_${kind}_pingpong" -e -g 0 -n 6 -p $port
		mv server.log "server-$kind.log"
		timeout "$limit" "${run[@]}" "ibv_${kind}_pingpong" -e -g 0 -n 6 -p $port 127.0.0.1 \
			>"client-$kind.log" 2>&1 &
		pids+=("$server" $!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || fail "a program exited with $?"
	done
	expect client-uc.log '^6 iters in ([3-9]|[1-9][0-9]+)\.'
	! grep qp-address -- *.log || fail "a correct run was advised"
}

# libfabric HOST: a program that names a loopback address and a port must listen there.
case_libfabric() {
	cc -o fabric_listen fabric_listen.c -lfabric || skip "libfabric-dev is not installed"
	client ./fabric_listen "$1" 7471
	expect_silence
}

"case_$1" "${@:2}"
