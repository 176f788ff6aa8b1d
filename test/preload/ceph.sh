#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] ceph.sh iwarp|roce
#
# Stores an object in a Ceph cluster of one monitor and one OSD, and reads it back. All of Ceph's
# messages go by RDMA. Its daemons end with the sandbox.
# shellcheck source=test/preload/counted.sh
source ./counted.sh
run+=(--as "$1")
size=$((4 << 20))
fsid=7b1f3c52-0d4e-4a86-9c15-2e6a8f90b3d7
osd_uuid=c4a2e9d0-61b7-4f38-8a5c-93d0f7e1b246
monitor="[v2:$server_address:3300]"
export CEPH_CONF=$PWD/ceph.conf

configure() {
	cat >ceph.conf <<-END
		[global]
		fsid = $fsid
		mon_host = $monitor
		ms_type = async+rdma
		ms_async_rdma_device_name = softrnic0
		ms_async_rdma_polling_us = 0
		ms_async_rdma_send_buffers = 64
		ms_async_rdma_receive_buffers = 1024
		ms_async_rdma_receive_queue_len = 128
		ms_bind_msgr1 = false
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		run_dir = $PWD
		crash_dir = $PWD
		admin_socket =
		log_file =
		log_to_stderr = true
		mon_cluster_log_to_file = false
		mon_data = $PWD/mon
		mon_data_avail_crit = 0
		paxos_propose_interval = 0.05
		osd_data = $PWD/osd
		osd_objectstore = memstore
		osd_pool_default_size = 1
		osd_crush_chooseleaf_type = 0
		[mon]
		public_addr = $server_address
		[osd]
		public_addr = $server_address
		cluster_addr = $server_address
	END
	# By default Ceph trades QP numbers over TCP, as RoCE allows.
	[[ $1 == roce ]] ||
		sed -i '1a ms_async_rdma_type = iwarp\nms_async_rdma_cm = true' ceph.conf
}

# daemon LOG COMMAND...
daemon() {
	timeout "$limit" "${on_server[@]}" "${run[@]}" "${@:2}" -f >"$1" 2>&1 &
}

for program in monmaptool ceph-mon ceph-osd ceph rados; do
	need $program
done
configure "$1"
mkdir mon osd
monmaptool --create --fsid $fsid --addv a "$monitor" monmap >setup.log 2>&1 ||
	fail "cannot make the map"
"${run[@]}" ceph-mon -i a --mkfs --monmap monmap >setup.log 2>&1 ||
	fail "cannot make the monitor"
daemon mon.log ceph-mon -i a
# A client tries again until the monitor is there.
client ceph osd new $osd_uuid
"${run[@]}" ceph-osd -i 0 --mkfs --osd-uuid $osd_uuid --no-mon-config >setup.log 2>&1 ||
	fail "cannot make the OSD"
daemon osd.log ceph-osd -i 0
client ceph osd pool create pool 1
head -c $size /dev/urandom >original
client_moves $size rados -p pool put object original
client_moves $size rados -p pool get object copy
cmp original copy || fail "the object was damaged"
expect_silence
