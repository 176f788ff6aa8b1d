#!/bin/bash
# iwpmd.sh SOFTRNIC AGENT [PATTERN]: siw gets the same verdicts with Linux's port mapper running as
# without it, in both roles. The pattern '*' compares every case that does not damage the guest.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

if [[ ! ${GUEST_IP-} ]]; then
	if ! PATH=$PATH:/usr/sbin hash qemu-system-x86_64 iwpmd; then
		echo "skipped: QEMU or iwpmd is not installed"
		exit 77
	fi
	exec "$here/../rig/with-siw" "$0" "$@"
fi

softrnic=$1 cases=${3:-5040/5.1,pad-zero-in-sends}
fatal=reply-data-512,reply-data-513,request-data-cut-short

mkfifo "$SCRATCH/agent"
guest "$2" --bind "$GUEST_IP" >"$SCRATCH/agent" &
exec {agent}<"$SCRATCH/agent"
read -r -u "$agent" _

# verdicts ROLE FLAG...: print each case's verdict and checks. The timeout is shorter than the 10 s
# for which Linux waits on a Request that nobody answers.
verdicts() {
	"$softrnic" conform "$GUEST_IP" --only "$cases" --except "$fatal" --timeout 8000 \
		--first-fpdu-delay 300 --known "$here/siw.known" --pcap-dir "$SCRATCH" \
		--json "$SCRATCH/report.json" --role "$@" >&2 || true
	python3 -c 'import json, sys
for case in json.load(sys.stdin)["cases"]:
    print(case["id"], case["verdict"], *sorted(found["check"] for found in case["findings"]))' \
		<"$SCRATCH/report.json"
	rm "$SCRATCH/report.json"
}

for role in responder initiator; do
	verdicts "$role" >"$SCRATCH/$role"
	grep -q ' pass$' "$SCRATCH/$role"
done
start-iwpmd
for role in responder initiator; do
	verdicts "$role" >"$SCRATCH/$role-mapped"
	diff "$SCRATCH/$role" "$SCRATCH/$role-mapped"
done

echo "The kernel does use the mapper: a tester that does not answer it finds the device hung."
verdicts initiator --only 5044/4.1/pad-zero-in-sends --no-port-mapper --timeout 3000 \
	>"$SCRATCH/unanswered"
grep -q 'device.hung' "$SCRATCH/unanswered"
