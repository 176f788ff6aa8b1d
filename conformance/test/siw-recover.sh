#!/bin/bash
# siw-recover.sh SOFTRNIC AGENT [FLAG...]: run the tester against siw with the cases that crash it.
# --recover boots the guest again, so every case must be run. That takes too long for CI.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
[[ ${GUEST_IP-} ]] || exec "$here/../rig/with-siw" "$0" "$@"

start_agent="guest ${2@Q} --bind $GUEST_IP >&2 &"
bash -c "$start_agent"
until guest grep -q ":$(printf %04X 7174) " /proc/net/tcp; do
	sleep 0.2
done

"$1" conform "$GUEST_IP" --packets --known "$here/siw.known" --pcap-dir "$SCRATCH" --timeout 3000 \
	--recover "boot-guest && bash -c ${start_agent@Q}" "${@:3}" | tee "$SCRATCH/report" || true
grep -q '^FAIL  5044/7.1.1/reply-data-512: .*device.lost' "$SCRATCH/report"
! grep -q '^Not run' "$SCRATCH/report"
