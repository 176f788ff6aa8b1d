#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] ud_service.sh CASE [ARGUMENT...]
#
# Runs unmodified programs that use RDMA_PS_UDP.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh
run+=(--as roce --require-rdma)

# The port of such a listener is not the system's, so all that shows is a UDP socket.
listening() {
	[[ $("${on_server[@]}" ss -Hlun) ]]
}

case_udaddy() {
	[[ $(type -P udaddy) == "${PROGRAMS_PREFIX-}"* ]] || fail "this user cannot reach udaddy"
	serve 7174 udaddy -c 4 -C 50
	client udaddy -c 4 -C 50 -s "$server_address"
	finish
	expect client.log '^return status 0'
	expect server.log '^data transfers complete'
}

# On one host the registry says so, and on two ICMP does.
case_no_listener() {
	! timeout "$limit" "${run[@]}" udaddy -s "$server_address" >client.log 2>&1 ||
		fail "udaddy found a listener"
	expect client.log 'RDMA_CM_EVENT_UNREACHABLE, error: 1$'
}

# Both ends keep the default address, which is no use on two hosts.
case_loopback_mistake() {
	local client

	run+=(--qp-address 127.0.0.1)
	serve 7174 udaddy
	timeout "$limit" "${run[@]}" udaddy -s "$server_address" >client.log 2>&1 &
	client=$!
	await "$server" grep -q 'is on another host.*--qp-address auto' server.log
	await "$client" grep -q 'is on another host.*--qp-address auto' client.log
	kill "$server" "$client"
}

# It binds one number both for UDP and for RDMA_PS_UDP.
case_udpong() {
	serve 7174 udpong -b "$server_address"
	client udpong -s "$server_address" -C 100 -S 1000
	expect client.log '^custom +1000 +100 '
	kill "$server"
}

case_perftest() {
	local command=(ib_send_lat -F -R -c UD -s 1024 -n 100)

	# Its ends first meet through RDMA_PS_TCP.
	listening() { [[ $("${on_server[@]}" ss -Hltun) ]]; }
	serve 18515 "${command[@]}"
	client "${command[@]}" "$server_address"
	finish
	expect client.log '^ 1024 +100 '
}

"case_$1" "${@:2}"
