#!/bin/bash
# Usage: siw.sh BUILD_DIR
#
# Runs programs between `softrnic run` and Linux's siw, each in both roles, in one boot.
here=$(dirname "$(readlink -f "$0")")
if [[ ! ${GUEST_IP-} ]]; then
	if ! type -P qemu-system-x86_64 rping ib_write_bw >/dev/null; then
		echo "skipped: QEMU, rping or perftest is not installed"
		exit 77
	fi
	exec "$here/../../conformance/rig/with-siw" bash "$0" "$@"
fi

cd "$1" || exit
# shellcheck source=test/preload/common.sh
source "$here/common.sh"
cd "$SCRATCH"

guest_listens() {
	[[ $(guest rdma resource show cm_id) == *LISTEN*":$1"* ]]
}

# Each takes PORT SERVER_COMMAND CLIENT_COMMAND, in which @ stands for the server's address, and
# returns the status of siw's end. A failure of our end is fatal.
softrnic_serves() {
	local words status=0

	read -ra words <<<"${2//@/$HOST_IP}"
	serve "$1" "${words[@]}"
	read -ra words <<<"${3//@/$HOST_IP}"
	timeout "$limit" guest "${words[@]}" >client.log || status=$?
	finish
	return $status
}

siw_serves() {
	local words

	read -ra words <<<"${2//@/$GUEST_IP}"
	timeout "$limit" guest "${words[@]}" >server.log &
	server=$!
	await "$server" guest_listens "$1"
	read -ra words <<<"${3//@/$GUEST_IP}"
	client "${words[@]}"
	expect_silence
	wait "$server"
}

# siw fails a Send that it has sent in full, with status 2, if the peer has answered it and closed
# before siw's thread runs again. A busy host can hold the guest up for that long.
siw_was_overtaken() {
	grep -aE '(Bad wc|completion failed) status 2$' client.log server.log
}

# both_roles PATTERN PORT SERVER_COMMAND CLIENT_COMMAND
both_roles() {
	local role tries

	for role in softrnic_serves siw_serves; do
		echo "${role/_/ }: $3"
		tries=1
		until "$role" "${@:2}"; do
			siw_was_overtaken || fail "siw's end failed"
			((tries++ < 10)) || fail "siw's end failed each time"
		done
		expect client.log "$1"
	done
}

both_roles '^ping data: rdma-ping-19:' 7174 'rping -s -a @ -V -C 20 -S 5000' \
	'rping -c -a @ -V -C 20 -S 5000 -v'
for program in ib_write_bw ib_read_bw; do
	both_roles '^ *65536 +20 ' 18515 "$program -R -F -n 20" "$program -R -F -n 20 @"
done
# siw offers no RTR.
forgive 'the responder sends first'
both_roles '^data transfers complete' 7471 'ucmatose -b @' 'ucmatose -s @'
