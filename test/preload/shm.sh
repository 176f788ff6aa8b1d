#!/bin/bash
# Usage: shm.sh CASE [ARGUMENT...]
#
# Runs unmodified programs under --transport shm. Each case_* function is one CASE. The sandbox has
# a loopback of its own, whose count of bytes shows whether TCP carried the data.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/counted.sh
source ./counted.sh

plain=("${run[@]}" -v)
run=("${plain[@]}" --transport shm)

loopback_bytes() {
	awk '$1 == "lo:" { print $2 }' /proc/net/dev
}

# measure BYTES COMMAND...: runs a client that moves so many, and sets $by_tcp.
measure() {
	local before

	before=$(loopback_bytes)
	client_moves "$@"
	wait "$server" || fail "the server exited with $?"
	by_tcp=$(($(loopback_bytes) - before))
	echo "$by_tcp bytes on loopback"
}

# shares BYTES COMMAND...: only the startup and the wake-ups are left to TCP.
shares() {
	measure "$@"
	((by_tcp < $1 / 10)) || fail "TCP carried $by_tcp bytes"
	expect server.log ', over shared memory'
	expect client.log ', over shared memory'
}

# Each ping is a Read and a Write of 60,000 bytes, and four Sends.
pings=(-a 127.0.0.1 -V -C 50 -S 60000)

case_rping() {
	local shm=("${run[@]}") end

	run=("${shm[@]}" --trace server.pcapng)
	serve 7174 rping -s "${pings[@]}"
	run=("${shm[@]}" --trace client.pcapng)
	shares 6000000 rping -c "${pings[@]}"
	for end in server client; do
		./softrnic decode "$end.pcapng" >"$end-trace.log" || fail "decode exited with $?"
		expect "$end-trace.log" ' Read Response +60000 bytes.*CRC good' 50
		expect "$end-trace.log" ' Write +60000 bytes.*CRC good' 50
		expect "$end-trace.log" ' Send +.* 16 bytes.*CRC good' 200
	done
}

case_perftest() {
	local verb

	for verb in write read send; do
		serve 18515 "ib_${verb}_bw" -F -n 100 "$@"
		shares $((100 * 65536)) "ib_${verb}_bw" -F -n 100 "$@" 127.0.0.1
	done
}

# This also shows that the count on loopback does see TCP.
case_one_end() {
	serve 7174 rping -s "${pings[@]}"
	run=("${plain[@]}")
	measure 6000000 rping -c "${pings[@]}"
	((by_tcp > 6000000)) || fail "TCP carried only $by_tcp bytes"
	expect server.log ', over TCP: the peer did not ask for shm'
}

both_show_shm() {
	./softrnic stat >stat.log &&
		(($(grep -cE '^  [0-9]+ +RC +connected +[0-9.:]+ \(shm\) .* [KMG]iB' stat.log) == 2))
}

# With no -C, the two go on until they are stopped.
case_stat() {
	serve 7174 rping -s -a 127.0.0.1
	timeout "$limit" "${run[@]}" rping -c -a 127.0.0.1 >client.log 2>&1 &
	await $! both_show_shm
	./softrnic stat --json | grep -o '"transport":"[a-z]*"' >json.log
	expect json.log shm 2
	kill $! "$server"
	wait
}

# Eight processes spin on their CQs. Half of them send more than a ring holds, and so wait for room.
case_one_core() {
	local sizes=(64 64 1500000 1500000) counts=(200 200 20 20) core pair pid pids=() each

	need taskset
	core=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	run=(taskset -c "$core" "${run[@]}")
	for pair in 0 1 2 3; do
		serve "1851$pair" ibv_rc_pingpong -c -p "1851$pair" -s "${sizes[pair]}" -n "${counts[pair]}"
		mv server.log "server-$pair.log"
		pids+=("$server")
	done
	for pair in 0 1 2 3; do
		timeout -k 5 "$limit" "${run[@]}" ibv_rc_pingpong -c -p "1851$pair" -s "${sizes[pair]}" \
			-n "${counts[pair]}" 127.0.0.1 >"client-$pair.log" 2>&1 &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || fail "a program exited with $?"
	done
	for each in {server,client}-*.log; do
		expect "$each" ', over shared memory'
		expect "$each" '^(20|200) iters in'
		! grep 'invalid data' "$each" || fail "the data was damaged"
	done
}

need ss
"case_$1" "${@:2}"
