#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] roce.sh CASE [ARGUMENT...]
#
# Runs Debian's programs for reliable connections, and rdma-core's own tests, on a RoCE device.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh
plain_run=("${run[@]}")
run+=(--as roce --require-rdma)

# rping [FLAG...]
case_rping() {
	run+=(--strict)
	serve 7174 rping -s -a "$server_address" -V -C 20 "$@"
	client rping -c -a "$server_address" -V -C 20 -v "$@"
	finish
	expect client.log '^ping data: rdma-ping-' 20
}

case_no_listener() {
	serve 7174 rping -s -a "$server_address"
	! timeout "$limit" "${run[@]}" rping -c -a "$server_address" -p 7175 >client.log 2>&1 ||
		fail "it connected"
	expect client.log 'RDMA_CM_EVENT_REJECTED, error 8$'
	stop
}

# With no way to ask the peer's mapper, the attempt fails. It does not go on to TCP's port.
case_udp_barred() {
	need rping
	# shellcheck disable=SC2016 # the inner shell expands it
	! unshare --map-root-user --net bash -ec 'ip -batch - <<<"$0"; exec "$@"' "link set lo up
		link add name a up type veth peer name b
		link set dev b up
		address add 192.0.2.1/24 dev a
		rule add ipproto udp dport 3935 prohibit" \
		timeout "$limit" "${run[@]}" -v rping -c -a 192.0.2.2 >client.log 2>&1 || fail "it connected"
	expect client.log 'cannot connect to 192.0.2.2:7174: Permission denied'
}

# Each personality dials the other, and tshark reads what the RoCE end has sent.
case_mixed() {
	local roce=("${run[@]}" --trace roce.pcapng)

	need tshark
	run=("${plain_run[@]}")
	serve 7174 rping -s -a "$server_address" -V -C 5
	run=("${roce[@]}")
	client rping -c -a "$server_address" -V -C 5
	finish
	serve 7175 rping -s -a "$server_address" -p 7175 -V -C 5
	run=("${plain_run[@]}")
	client rping -c -a "$server_address" -p 7175 -V -C 5
	finish
	tshark -r roce.pcapng -o tcp.try_heuristic_first:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct -V >frames.txt 2>/dev/null
	expect frames.txt 'Request frame header' 2
	expect frames.txt 'Good CRC32'
	! grep -i 'Bad CRC32' frames.txt || fail "tshark found a bad CRC"
}

case_pingpong() {
	run+=(--strict)
	serve 18515 ibv_rc_pingpong -g 0 -c
	client ibv_rc_pingpong -g 0 -c "$server_address"
	finish
	expect client.log '^1000 iters in'
}

# perftest PROGRAM [FLAG...]
case_perftest() {
	serve 18515 "$@" -F -n 300
	client "$@" -F -n 300 "$server_address"
	finish
	expect client.log '^ *[0-9]+ +300[[:space:]]'
}

# rsockets takes another path on RoCE, with Writes that carry immediate data.
case_rsockets() {
	forgiven+='|invalid STag|no region or window has that STag'
	serve 7471 rstream -b "$server_address" -T v -S 100000 -C 20 -I 5
	client rstream -s "$server_address" -T v -S 100000 -C 20 -I 5
	finish
	expect client.log '^custom +97k +20 +5 '
}

# Linux's rxe passes 76 of these. Debian 12's rdma-core has the tests of SRQs among the others.
case_rdma_core_tests() {
	local name chosen=()

	/usr/bin/python3 -c 'import pyverbs' 2>/dev/null || skip "pyverbs is not installed"
	cp -r /usr/share/doc/rdma-core/tests . || skip "pyverbs was installed without its tests"
	gunzip -r tests
	for name in atomic cq cq_events device mr pd qp qpex rdmacm srq; do
		chosen+=(-k "tests.test_$name.")
	done
	rm tests/test_{mlx5,efa,cuda}*
	PYTHONPATH=$PWD client /usr/bin/python3 tests/run_tests.py -v "${chosen[@]}"
	expect client.log '^OK'
	(($(grep -cE '(^|[.]{3} )ok$' client.log) >= 76)) || fail "too few of the tests ran"
}

"case_$1" "${@:2}"
