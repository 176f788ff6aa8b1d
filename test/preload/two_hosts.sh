#!/bin/bash
# Usage: sandbox BUILD_DIR two_hosts.sh SCRIPT [ARGUMENT...]
#
# Runs a script of this folder on two hosts, which a veth joins at MTU 1500. As two containers would,
# they share the files but have their own network, /sys, System V IPC and name. SOFTRNIC_QP_ADDRESS
# holds each one's address, and nothing runs with privileges.
#
# A case runs both ways if it says $server_address where it would say 127.0.0.1:
#
#     serve 18515 ibv_rc_pingpong -g 0
#     client ibv_rc_pingpong -g 0 "$server_address"
#
#     sandbox build programs.sh auto CASE                  with only loopback
#     sandbox build two_hosts.sh programs.sh auto CASE     on two hosts
#
# The script itself runs on the client's host, at $client_address. common.sh's serve and listening go
# to the server's host, as does any command that follows "${on_server[@]}". Each host's link is eth0.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
new_host=(unshare --map-current-user --keep-caps --net --mount --ipc --uts)

# set_up NAME ADDRESS: sysfs shows the network of whoever mounted it, and programs look there.
set_up() {
	hostname "$1"
	mount -t sysfs sysfs /sys
	ip link set lo up
	ip address add "$2/24" dev eth0
	ip link set eth0 mtu 1500 up
}

if [[ ! ${SERVER_ADDRESS-} ]]; then
	if ! "${new_host[@]}" mount -t sysfs sysfs /sys; then
		echo "skipped: a user without privileges cannot make a host here"
		exit 77
	fi
	SERVER_ADDRESS=192.0.2.1 CLIENT_ADDRESS=192.0.2.2 exec "${new_host[@]}" bash "$0" "$@"
fi

# The server's user namespace lies within the client's, so its owner needs no capability to enter it.
# The process that holds it ends with the sandbox.
read -r SERVER_HOST < <("${new_host[@]}" sh -c 'echo $$; exec sleep infinity >&-')
ip link add eth0 type veth peer name eth0 netns "$SERVER_HOST"
set_up client "$CLIENT_ADDRESS"
nsenter --target "$SERVER_HOST" --net --mount --uts \
	bash -ec "$(declare -f set_up); set_up server $SERVER_ADDRESS"

# The kernel takes a moment to see the carrier, and until then programs pass the link over.
until [[ $(ip -br link show eth0) == *' UP '* &&
	$(nsenter --target "$SERVER_HOST" --net ip -br link show eth0) == *' UP '* ]]; do
	sleep 0.01
done

export SERVER_HOST SOFTRNIC_QP_ADDRESS=$CLIENT_ADDRESS
exec setpriv --inh-caps=-all --ambient-caps=-all bash "$@"
