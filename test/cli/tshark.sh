#!/bin/bash
# tshark decodes a loopback capture of ping, and finds every message and every CRC good.
set -euo pipefail
# shellcheck source=test/cli/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1-} != --inside ]]; then
	require tshark dumpcap ip unshare
	namespaces=(--net)
	((EUID == 0)) || namespaces+=(--map-root-user)
	unshare "${namespaces[@]}" true || skip "network namespaces are not allowed here"
	exec unshare "${namespaces[@]}" "$0" --inside
fi

work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
ip link set lo up
pings=3 port=7174

decode() {
	tshark -n -r "$work/capture" -o tcp.try_heuristic_first:TRUE \
		--disable-protocol rpcordma --disable-protocol smb_direct "$@" 2>"$work/tshark.log"
}

# captured WORD: sends a datagram, and looks for it. Once it is there, so is all that came before.
captured() {
	echo "$1" >/dev/udp/127.0.0.1/9
	grep -qas "$1" "$work/capture"
}

capture_ping() {
	local size=$1 dumpcap
	shift
	rm -f "$work/capture"
	dumpcap -q -i lo -B 64 -w - >"$work/capture" 2>"$work/dumpcap.log" &
	dumpcap=$!
	await captured capture-begins
	serve_once "$work/serve.log" --port $port "$@"
	"$SOFTRNIC" ping 127.0.0.1 --port $port --count $pings --size "$size" "$@" >"$work/ping.log"
	wait "$server"
	await captured capture-ends
	kill $dumpcap
	wait $dumpcap
}

count() { grep -c -- "$1" "$work/decoded" || true; }
expect() { [[ $2 == "$3" ]] || fail "$1: tshark found $2, not $3"; }

# Prints "OPCODE MESSAGES BYTES" for each opcode, leaving out the empty RTR.
messages() {
	awk '/ULPDU length:/ { size = $3 }
	     /Tagged flag:/ { size -= /True/ ? 14 : 18 }
	     /Last flag:/ { last = /True/ }
	     /OpCode:/ && size { bytes[$NF] += size; whole[$NF] += last }
	     END { for (opcode in bytes) print opcode, whole[opcode], bytes[opcode] }' \
		"$work/decoded" | sort | paste -sd' '
}

# check SIZE FLAG...
check() {
	local payload=$((pings * $1)) fpdus markers=False
	[[ $* != *--markers* ]] || markers=True
	capture_ping "$@"
	decode -V -O iwarp_mpa,iwarp_ddp_rdmap >"$work/decoded"
	fpdus=$(count 'ULPDU length:')

	expect "startup frames with CRC" "$(count 'CRC flag: True')" 2
	expect "startup frames with markers $markers" "$(count "Marker flag: $markers")" 2
	[[ $markers == False ]] || (($(count 'FPDU back pointer:'))) || fail "no marker was sent"
	expect "good CRCs" "$(count 'Good CRC32')" "$fpdus"
	expect "bad CRCs" "$(count 'Bad CRC32')" 0
	expect "Writes, Read Requests, Read Responses and Sends" "$(messages)" \
		"(0x0) $pings $payload (0x1) $pings $((pings * 28)) (0x2) $pings $payload (0x3) $((pings * 4)) $((pings * 64))"
	[[ $(digest_in "$work/ping.log") == "$(digest_in "$work/serve.log")" ]] ||
		fail "the two ends print different digests"
	echo "ok: size $*: $fpdus FPDUs, every CRC good"
}

check 64
check 65000
check 1001 --mpa-rev 1 --max-ulpdu 128
# tshark 4.0 can lose an FPDU that ends exactly where a marker falls, and none of these does.
check 64 --markers --align
check 65000 --markers --align --max-ulpdu 4000
