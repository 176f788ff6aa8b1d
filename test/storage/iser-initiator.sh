#!/bin/bash
# The kernel's iSER initiator uses a disk of Debian's tgtd, which runs on softrnic.
# shellcheck source=test/storage/common.sh
source "$(dirname "$0")/common.sh"
target=iqn.2026-12.test:softrnic initiator=iqn.2026-12.test:guest

use_disk() {
	local node=(iscsiadm -m node -T "$1" -p "$HOST_IP:3260" -I iser)

	mount -t tmpfs tmpfs /etc/iscsi
	mkdir -p /run/lock/iscsi
	echo "InitiatorName=$2" >/etc/iscsi/initiatorname.iscsi
	# A busy host can hold the guest up for longer than iSCSI's usual patience.
	printf '%s\n' 'node.conn[0].timeo.'{noop_out,login}'_timeout = 60' \
		>/etc/iscsi/iscsid.conf
	setsid iscsid -f >iscsid.log 2>&1 &
	eventually grep -q @ISCSIADM /proc/net/unix
	"${node[@]}" -o new

	"${node[@]}" --login
	eventually dd if=/dev/sda of=/dev/null count=1 status=none 2>/dev/null
	write_and_compare data /dev/sda
	"${node[@]}" --logout
}

make_data data 4M
truncate -s 4M disk
export TGT_IPC_SOCKET=$PWD/tgtd
# Its plain iSCSI portal takes TCP's port 3260, so the guest finds iSER's through the port mapper.
serve 3260 tgtd -f
await "$server" tgtadm --op show --mode sys &>/dev/null

administer=(tgtadm --lld iser --tid 1)
"${administer[@]}" --op new --mode target -T $target
"${administer[@]}" --op new --mode logicalunit --lun 1 -b "$PWD/disk"
# Over iSER, tgtd admits only an initiator whose address and name are both allowed.
"${administer[@]}" --op bind --mode target -I "$GUEST_IP"
"${administer[@]}" --op bind --mode target -Q $initiator

in_guest use_disk $target $initiator
cmp data disk || fail "the disk holds other data"
expect_clean_trace
tgtadm --op show --mode portal >portals
expect portals '0\.0\.0\.0:3260'
forgive 'sink'
expect_silence
# tgtd ignores SIGTERM while it has a target. Its process group is that of its `timeout`.
kill -KILL -- "-$server"
