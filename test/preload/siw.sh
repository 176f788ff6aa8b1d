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
# siw may never answer an FPDU that follows its Reply at once.
run+=(--first-fpdu-delay 300)

guest_listens() {
	[[ $(guest rdma resource show cm_id) == *LISTEN*":$1"* ]]
}

# both_roles PORT PATTERN SERVER_COMMAND CLIENT_COMMAND, in which @ stands for the server's address.
both_roles() {
	local words

	echo "softrnic serves: $3"
	read -ra words <<<"${3//@/$HOST_IP}"
	serve "$1" "${words[@]}"
	read -ra words <<<"${4//@/$HOST_IP}"
	timeout "$limit" guest "${words[@]}" >client.log || fail "siw's client exited with $?"
	finish
	expect client.log "$2"

	echo "siw serves: $3"
	read -ra words <<<"${3//@/$GUEST_IP}"
	timeout "$limit" guest "${words[@]}" >server.log &
	server=$!
	await "$server" guest_listens "$1"
	read -ra words <<<"${4//@/$GUEST_IP}"
	client "${words[@]}"
	finish
	expect client.log "$2"
}

both_roles 7174 '^ping data: rdma-ping-19:' 'rping -s -a @ -V -C 20 -S 5000' \
	'rping -c -a @ -V -C 20 -S 5000 -v'
both_roles 7471 '^data transfers complete' 'ucmatose -b @' 'ucmatose -s @'
for program in ib_write_bw ib_read_bw; do
	both_roles 18515 '^ *65536 +100 +[0-9.]+ +[0-9.]*[1-9]' "$program -R -F -n 100" \
		"$program -R -F -n 100 @"
done
