#!/bin/bash
# Stock rping on softrnic against stock rping on siw, in a guest where Linux's port mapper runs.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=test/cli/common.sh
source "$here/../cli/common.sh"

if [[ ! ${GUEST_IP-} ]]; then
	require qemu-system-x86_64 rping iwpmd ss tshark
	exec "$here/../../conformance/rig/with-siw" "$0"
fi
cd "$SCRATCH"
start-iwpmd

port=7174
rping=(timeout 90 rping -V -v -C 3)

guest_listens() { guest grep -q ":$(printf %04X $port) 00000000:0000 0A" /proc/net/tcp; }
we_listen() { [[ $(ss -Hlun sport 3935) ]]; }

# check NAME: the first bytes of the datagrams show a Request, an Accept and an Ack. A dialler sends
# that Ack as it stops waiting, and one that has waited in vain sends none.
check() {
	grep -q 'ping data: rdma-ping-2:' client.log || fail "$1: pings were lost"
	tshark -r trace.pcapng -Y udp -T fields -e udp.payload 2>/dev/null | cut -c1-2 >kinds
	[[ $(xargs <kinds) == 04*14*24* ]] ||
		fail "$1: there was no Request, Accept and Ack, but: $(xargs <kinds)"
	rm trace.pcapng
	echo "ok: $1"
}

for flags in '' --leave-tcp-port; do
	port=$((port + 1))
	"$SOFTRNIC" run --trace trace.pcapng $flags "${rping[@]}" -s -a "$HOST_IP" -p $port >server.log &
	server=$!
	await we_listen
	guest "${rping[@]}" -c -a "$HOST_IP" -p $port >client.log || fail "siw's rping -c failed"
	wait $server || fail "our rping -s failed"
	check "siw dials softrnic run $flags"
done

guest "${rping[@]}" -s -a "$GUEST_IP" -p $port >server.log &
server=$!
await guest_listens
# An emulated guest can be slow to answer.
"$SOFTRNIC" run --trace trace.pcapng --port-mapper-wait 30000 "${rping[@]}" -c -a "$GUEST_IP" \
	-p $port >client.log || fail "our rping -c failed"
wait $server || fail "siw's rping -s failed"
check "softrnic run dials siw"
