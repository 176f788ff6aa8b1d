#!/bin/bash
# Usage: sandbox BUILD_DIR discovery.sh PERSONALITY CASE
#
# What shells, Debian's tools and Python find in /sys/class/infiniband and /dev/infiniband.
# The commands in single quotes are for the shell that `softrnic run` starts.
# shellcheck disable=SC2016
# shellcheck source=test/preload/common.sh
source ./common.sh
export LC_ALL=C SOFTRNIC_AS=$1
export device=/sys/class/infiniband/softrnic0
export port=$device/ports/1

# shows LINES COMMAND...: the command succeeds, and prints these lines, given with spaces between.
shows() {
	client "${@:2}"
	[[ $(paste -sd ' ' client.log) == "$1" ]] || fail "'${*:2}' should have printed '$1'"
}

refuses() {
	! "${run[@]}" "${@:2}" >client.log 2>&1 || fail "'${*:2}' succeeded"
	expect client.log "$1"
}

case_shells() {
	for shell in bash dash; do
		shows "$port/state /dev/infiniband/rdma_cm /dev/infiniband/uverbs0" "$shell" -c \
			'echo /sys/class/infini*/*/ports/*/state /dev/inf*/*'
		shows yes "$shell" -c '[ -d $port ] && [ -r $port/rate ] && [ ! -w $port/rate ] &&
			[ -c /dev/infiniband/uverbs0 ] && [ -w /dev/infiniband/uverbs0 ] && echo yes'
		shows "4: ACTIVE $port $port 0 1 2 3 $device/ports /sys/class infiniband" "$shell" -ec \
			'cd $port; read -r line <state; echo "$line"; pwd -P; env pwd; ls gids
			 cd -P ..; sh -c "pwd -P"; cd -P ../../..; env pwd; ls -d infiniband'
		refuses 'Permission denied' "$shell" -c 'echo 0 >$port/counters/port_xmit_data'
	done
}

case_tools() {
	shows softrnic0 ls /sys/class/infiniband
	shows 'infiniband infiniband infiniband_verbs' sh -c 'ls /dev /sys/class | grep infiniband'
	client ls -lR /sys/class/infiniband /dev/infiniband
	expect client.log '^crw-rw-rw- 1 root root 231, 192 .* uverbs0$' 1
	expect client.log '^-r--r--r-- 1 root root 4096 .* node_guid$' 1
	expect client.log '^lrwxrwxrwx .* lo -> /sys/class/net/lo$' 1
	! grep '^ls:' client.log || fail 'ls complained'
	shows "$port/gids" find /sys/class -name gids -type d
	shows 0xffff find "$device" -path '*/pkeys/*' -execdir cat {} +
	shows "$port/link_layer" grep -rl Ethernet /sys/class/infiniband
	shows "$(cat /sys/class/net/lo/ifindex)" cat "$device/device/net/lo/ifindex"
	shows "$device/device" readlink -f /sys/class/infiniband_verbs/uverbs0/device
	shows "/sys/class $device" realpath "$device/../.." "$port/../../."
	shows 'directory character special file' stat -c %F "$port" /dev/infiniband/rdma_cm
	shows sysfs stat -f -c %T "$port"
	# A list of /dev by another name has our folder, so that name must lead into it too.
	ln -s /dev devices
	shows 'rdma_cm uverbs0' sh -c 'ls -l devices/ >/dev/null && ls devices/infiniband'
	shows '' cp -r "$device" copy
	[[ $(<copy/ports/1/state) == '4: ACTIVE' ]] || fail 'the copy is wrong'
	chmod -R u+w copy
	refuses 'Is a directory' cat "$port"
	refuses 'Permission denied' rm -f "$port/state"
	refuses 'Permission denied' mv copy/fw_ver "$port"
}

case_python() {
	shows ok /usr/bin/python3 - <<-'END'
		import glob, os, pathlib, subprocess
		device, port = os.environ["device"], pathlib.Path(os.environ["port"])
		assert os.listdir(device + "/device/net/") == ["lo"]
		assert glob.glob("/sys/class/*/*/ports/*/state") == [str(port / "state")]
		assert [path.read_text() for path in port.rglob("ndevs/*")] == 4 * ["lo\n"]
		assert (port / "gids/../..").resolve() == port.parent
		assert pathlib.Path("/dev/infiniband/uverbs0").is_char_device()
		assert [top for top, *_ in os.walk(device)] == [top for top, *_ in os.fwalk(device)]
		# This changes directory in a child of vfork(), which must not move its parent.
		os.chdir(port)
		assert subprocess.check_output(["ls"], cwd="pkeys") == b"0\n"
		assert subprocess.check_output(["pwd"], cwd="/") == b"/\n"
		assert os.getcwd() == str(port) and open("state").read() == "4: ACTIVE\n"
		print("ok")
	END
}

case_ibstat() {
	local guid kind='iWARP RNIC'

	[[ $SOFTRNIC_AS != roce ]] || kind=CA
	client ibv_devinfo
	guid=$(awk '/node_guid/ { gsub(":", "", $2); print $2 }' client.log)
	for name in '' softrnic0; do
		client ibstat $name
		expect client.log "^$kind 'softrnic0'" 1
		expect client.log "Node GUID: 0x$guid" 1
		expect client.log '(State: Active|Physical state: LinkUp|Rate: 10|Link layer: Ethernet)$' 4
	done
	shows softrnic0 ibstat -l
	client ibstatus
	expect client.log 'default gid:.*:ffff:7f00:0001$' 1
	expect client.log 'state:.*4: ACTIVE' 1
}

case_hwloc() {
	need lstopo-no-graphics
	lstopo-no-graphics --whole-io >plain.log 2>&1
	client lstopo-no-graphics --whole-io
	diff plain.log client.log || fail 'hwloc sees another machine'
}

# two_hosts.sh runs this one.
case_interface() {
	for address in "$CLIENT_ADDRESS" auto; do
		SOFTRNIC_QP_ADDRESS=$address \
			shows '0000:0000:0000:0000:0000:ffff:c000:0202 eth0 eth0 1500' sh -c \
			'cat $port/gids/0 $port/gid_attrs/ndevs/0; cd $device/device/net; ls; cat */mtu'
	done
	SOFTRNIC_QP_ADDRESS=192.0.2.77 shows '' ls "$device/device/net"
	SOFTRNIC_QP_ADDRESS=192.0.2.77 refuses 'Invalid argument' cat "$port/gid_attrs/ndevs/0"
}

# Runs a case as the root of a machine whose /sys/class and /dev are empty and its own.
on_own_machine() {
	unshare --map-root-user --mount true || skip 'a user cannot make a mount namespace here'
	touch null
	unshare --map-root-user --mount bash -ec '
		mount --bind /dev/null null
		for folder in /sys/class /dev; do mount -t tmpfs -o mode=755 none $folder; done
		mkdir /dev/shm; touch /dev/null; mount --bind null /dev/null
		exec bash discovery.sh "$@"' - "$SOFTRNIC_AS" "$1"
}

case_real_devices() { on_own_machine beside_real_devices; }

case_beside_real_devices() {
	# Root could really make this folder, and must not.
	refuses 'File exists' mkdir /dev/infiniband
	refuses 'Is a directory' sh -c ': >/dev/infiniband'
	[[ ! -e /dev/infiniband ]] || fail '/dev/infiniband was made'

	mkdir -p /sys/class/infiniband{/mlx5_0,_mad} /dev/infiniband
	echo real | tee /sys/class/infiniband/mlx5_0/fw_ver /dev/infiniband/uverbs{0,1} >/dev/null
	shows 'infiniband infiniband_verbs' ls /sys/class
	shows 'softrnic0 rdma_cm uverbs0' sh -c 'ls /sys/class/infiniband; cd /dev; ls infiniband'
	refuses 'No such file' cat /sys/class/infiniband/mlx5_0/fw_ver
	refuses "can't cd" sh -c 'cd /sys/class/infiniband_mad'
	refuses 'Permission denied' rm -f /dev/infiniband/uverbs0
	refuses 'Permission denied' sh -c ': >/dev/infiniband/uverbs1'
	refuses 'write error' bash -c 'echo lost >/dev/infiniband/uverbs0'
	[[ $(cat /dev/infiniband/*) == $'real\nreal' ]] || fail "a real device's file has changed"
}

case_nothing_is_written() { on_own_machine with_no_temporary_place; }

case_with_no_temporary_place() {
	mkdir private
	TMPDIR=$PWD/private "${run[@]}" --trace unwanted bash -c \
		'grep -r . $device >/dev/null; cd $port && readlink /proc/$$/cwd; kill -KILL $$' \
		>client.log 2>&1 &
	wait $! 2>/dev/null && fail 'the shell was not killed'
	expect client.log "^$PWD/private/.*deleted" 1
	[[ ! $(find private /dev/shm -mindepth 1) && ! -e unwanted ]] || fail 'something was left'

	TMPDIR=/absent shows 0xffff sh -c 'cd $port && cat pkeys/0'
	mount -o remount,ro,bind /dev
	TMPDIR=/dev shows 0xffff sh -c 'cd $port && cat pkeys/0'
}

case_by_hand() {
	[[ $(LD_PRELOAD=$library${asan:+:$asan} cat "$port"/{state,counters/port_xmit_data}) == \
		$'4: ACTIVE\n0' ]] || fail 'the library does not work without softrnic run'
}

"case_$2"
