#!/bin/bash
# The kernel's NVMe host uses a disk of the kernel's NVMe target, through nvme_relay.c on softrnic.
# That has softrnic both send and receive Send with Invalidate.
# shellcheck source=test/storage/common.sh
source "$(dirname "$0")/common.sh"
subsystem=nqn.2026-12.test:linux

export_disk() {
	local subsystem=/sys/kernel/config/nvmet/subsystems/$1 port=/sys/kernel/config/nvmet/ports/1

	truncate -s 4M /var/tmp/nvme-disk
	mkdir -p "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo -n /var/tmp/nvme-disk >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/buffered_io"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "$GUEST_IP" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	# The relay takes no data within a command.
	echo 0 >"$port/param_inline_data_size"
	ln -s "$subsystem" "$port/subsystems/"
}

connect_host() {
	local options=transport=rdma,traddr=$HOST_IP,trsvcid=4420,nqn=$1

	echo "$options,nr_io_queues=1,queue_size=16,keep_alive_tmo=120" >/dev/nvme-fabrics
}

use_disk() {
	connect_host "$1"
	eventually dd if=/dev/nvme0n1 of=/dev/null count=1 status=none 2>/dev/null
	write_and_compare data /dev/nvme0n1
	cmp data /var/tmp/nvme-disk
	echo 1 >/sys/class/nvme/nvme0/delete_controller
}

host_saw_wrong_stag() {
	[[ $(dmesg) == *'Bogus remote invalidation'* ]]
}

# The attempt takes a minute to fail, and nothing waits for that.
connect_in_vain() {
	! host_saw_wrong_stag || return
	connect_host "$1" &>/dev/null &
	eventually host_saw_wrong_stag
}

start_relay() {
	"$build/test/storage/nvme-relay" "$HOST_IP" "$GUEST_IP" "$@" >server.log 2>&1 &
	server=$!
	await "$server" listening 4420
}

make_data data 4M
in_guest export_disk $subsystem
start_relay
in_guest use_disk $subsystem
stop
expect_clean_trace

# Each of the two queues has a connection from the host, and then one to the target. On each, it is
# the responder that invalidates: the relay on the first, and the kernel on the second.
for connection in 1 3; do
	expect frames "^Connection c$connection: .*\(R\) $HOST_IP:"
	expect frames "^Connection c$((connection + 1)): .*\(R\) $GUEST_IP:"
	sent=$(grep -c " c$connection I<-R  Send with Invalidate " frames) || fail "none was sent"
	expect frames " c$((connection + 1)) I<-R  Send with Invalidate " "$sent"
	echo "Send with Invalidate: $sent each way"
done

# The host would work just as well if it took ours for plain Sends. This shows that it does not.
start_relay wrong-key
in_guest connect_in_vain $subsystem
stop
