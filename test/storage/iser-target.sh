#!/bin/bash
# qemu-io, with libiscsi on softrnic, uses a disk of the kernel's iSER target.
# shellcheck source=test/storage/common.sh
source "$(dirname "$0")/common.sh"
target=iqn.2026-12.test:linux
url=iser://$GUEST_IP:3260/$target/0

export_disk() {
	local disk=/sys/kernel/config/target/core/fileio_0/disk
	local group=/sys/kernel/config/target/iscsi/$1/tpgt_1

	mkdir -p "$disk" "$group/lun/lun_0"
	echo "fd_dev_name=/var/tmp/iser-disk,fd_dev_size=$((4 << 20))" >"$disk/control"
	echo 1 >"$disk/enable"
	ln -s "$disk" "$group/lun/lun_0/disk"
	echo 0 >"$group/attrib/authentication"
	echo 1 >"$group/attrib/generate_node_acls"
	echo 0 >"$group/attrib/demo_mode_write_protect"
	# libiscsi 1.19 declares immediate data over iSER, and does not send it.
	echo No >"$group/param/ImmediateData"
	# A portal always listens on plain TCP, and siw needs that port. So the portal's own socket is
	# made in another network namespace.
	unshare --net mkdir "$group/np/0.0.0.0:3260"
	echo 1 >"$group/np/0.0.0.0:3260/iser"
	echo 1 >"$group/enable"
	# The first login would wait for the guest's random numbers.
	head -c 1 /dev/random >/dev/null
}

# libiscsi gives up a login, in these words, when an answer takes a second. A busy host can hold the
# guest up for that long.
patiently() {
	local tries=1

	until timeout "$limit" "${run[@]}" "$@" >client.log 2>&1; do
		grep 'revents is not POLLIN' client.log || fail "$1 failed"
		((tries++ < 10)) || fail "$1 could never log in"
	done
	expect_silence
}

make_data data 4M
in_guest export_disk $target

# libiscsi 1.19 overruns its buffer with large commands.
split --bytes 128K --numeric-suffixes data part
writes=() offset=0
for part in part*; do
	writes+=(-c "write -q -s $part $offset 128k")
	offset=$((offset + (128 << 10)))
done
patiently qemu-io -f raw "${writes[@]}" "$url"
in_guest cmp data /var/tmp/iser-disk

patiently qemu-img dd -f raw -O raw bs=128k "if=$url" of=back
cmp data back || fail "other data came back"
expect_clean_trace
