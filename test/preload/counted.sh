# shellcheck shell=bash
# Proof that a program's data went through the device. --require-rdma alone is content with one
# message, such as those by which UCX wires up endpoints that then use another transport.
# shellcheck source=test/preload/common.sh
source ./common.sh

# counted_client COMMAND...: as client, and sets $moved to the bytes that it and its children have
# sent and received through the device.
counted_client() {
	local counters=/sys/class/infiniband/softrnic0/ports/1/hw_counters sent received

	need "$1"
	client sh -c "\"\$@\" && cat $counters/sent_bytes $counters/rcvd_bytes >counts" - "$@"
	{ read -r sent && read -r received; } <counts
	moved=$((sent + received))
	echo "$moved bytes: $*"
}

# client_moves BYTES COMMAND...
client_moves() {
	local run=("${run[@]}" --require-rdma)

	counted_client "${@:2}"
	((moved >= $1)) || fail "'${*:2}' moved only $moved of its $1 bytes through the device"
}
