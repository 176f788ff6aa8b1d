#!/bin/bash
# softrnic stat sees stock programs under softrnic run, also from another network namespace.
# shellcheck source=test/preload/common.sh
source ./common.sh

# shows PATTERN: a line of what stat prints now matches.
shows() {
	./softrnic stat >stat.log && grep -qE -- "$1" stat.log
}

# The server has no -C, so the two go on until the client is stopped.
serve 7174 rping -s -a "$server_address"
await "$server" shows "^  Listener +$server_address:7174, 0 requests waiting"
timeout "$limit" "${run[@]}" rping -c -a "$server_address" >client.log 2>&1 &
await $! shows "^  [0-9]+ +RC +connected +$server_address:7174 .* [KMG]iB"
expect stat.log '^Process [0-9]+ \(rping\)$' 2
client=$(sed -n 's/^Process \([0-9]*\) .*/\1/p' stat.log | tail -n 1)
kill -STOP "$client"
await "$server" shows '^  It is stopped by a signal'
expect stat.log '^  It is stopped' 1
kill -KILL "$client"
wait
