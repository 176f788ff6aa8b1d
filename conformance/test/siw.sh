#!/bin/bash
# siw.sh SOFTRNIC AGENT [FLAG...]: run the tester against the Linux kernel's siw, in the rig.
# It must find siw's Terminate layout and padding, and nothing that siw.known lacks.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

if [[ ! ${GUEST_IP-} ]]; then
	if ! type -P qemu-system-x86_64 >/dev/null; then
		echo "skipped: QEMU is not installed"
		exit 77
	fi
	exec "$here/../rig/with-siw" "$0" "$@"
fi

softrnic=$1 flags=("${@:3}")
# These damage the guest's kernel: see docs/siw-findings.md.
fatal=reply-data-512,reply-data-513,request-data-cut-short

mkfifo "$SCRATCH/agent"
guest "$2" --bind "$GUEST_IP" >"$SCRATCH/agent" &
exec {agent}<"$SCRATCH/agent"
read -r -u "$agent" greeting
echo "$greeting, on Linux $GUEST_KERNEL"

conform() {
	"$softrnic" conform "$GUEST_IP" --packets --except "$fatal" --known "$here/siw.known" \
		--pcap-dir "$SCRATCH" "${flags[@]}" "$@" | tee -a "$SCRATCH/report"
}

if ! conform --timeout 3000; then
	echo "The guest may only have been slow. What failed runs again, with a long timeout."
	again=$(sed -n 's/^FAIL  \([^:]*\):.*/\1/p' "$SCRATCH/report" | paste -sd,)
	if [[ ! $again ]] || grep -q '^Not run' "$SCRATCH/report"; then
		again='*'
	fi
	conform --timeout 40000 --only "$again" || {
		cat "$SCRATCH/console.log"
		exit 1
	}
fi
grep -q '^warn  5040/7.2/read-unknown-stag: terminate.layout' "$SCRATCH/report"
grep -q '^warn  5044/4.1/pad-zero-in-sends: fpdu.pad' "$SCRATCH/report"
