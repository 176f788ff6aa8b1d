#!/bin/bash
# Usage: siw.sh BUILD_DIR [PART...]
#
# Runs storage protocols between softrnic and the Linux kernel, all in one boot. The guest runs the
# port mapper, as a host with a card does. Each part is a script in this folder.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(readlink -f "$0")")
parts=("${@:2}")
((${#parts[@]})) || parts=(nfs iser-target nvme iser-initiator)

if [[ ! ${GUEST_IP-} ]]; then
	for program in qemu-system-x86_64 qemu-io tgtd iscsid iwpmd cmake bison flex; do
		if ! type -P "$program" >/dev/null; then
			echo "skipped: $program is not installed; see scripts/packages/storage.test"
			exit 77
		fi
	done
	# The rig's network does not reach apt's sources.
	[[ " ${parts[*]} " != *' nfs '* ]] || GANESHA=$("$here/prepare-ganesha")
	export GANESHA SIW_MODULES='ib_iser sd_mod ib_isert target_core_file rpcrdma nfsv3 nfsv4'
	SIW_MODULES+=' nvme_rdma nvmet_rdma'
	exec "$here/../../conformance/rig/with-siw" "$0" "$@"
fi

cd "$1"
start-iwpmd
guest mount -t configfs none /sys/kernel/config
failed=()
for part in "${parts[@]}"; do
	echo "== $part"
	start=$SECONDS
	if ! timeout 600 bash "$here/$part.sh"; then
		timeout 30 guest dmesg | tail -n 30 || tail -n 30 "$SCRATCH/console.log"
		failed+=("$part")
	fi
	echo "$part took $((SECONDS - start)) s"
done
((${#failed[@]} == 0)) || { echo "FAILED: ${failed[*]}"; exit 1; }
