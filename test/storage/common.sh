# shellcheck shell=bash
# What the parts of siw.sh share. Each starts in the build tree, and goes on in a folder of its own
# that the guest can write too. Whatever uses softrnic adds to the trace there.
# shellcheck source=test/preload/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../preload/common.sh"
build=$PWD
limit=500
cd "$(mktemp -d -p "$SCRATCH")" || exit
export SOFTRNIC_TRACE=$PWD/trace.pcapng

# make_data FILE SIZE
make_data() {
	head -c "$2" /dev/urandom >"$1"
}

# Polls for a minute at most.
eventually() {
	local end=$((SECONDS + 60))

	until "$@"; do
		((SECONDS < end)) || { echo "'$*' never held"; return 1; }
		sleep 0.1
	done
}

# write_and_compare FILE TARGET: in the guest, writes the 4 MiB of FILE to a disk or file, a MiB a
# writer and all at once, and reads them back. The guest's cache takes no part.
write_and_compare() {
	local mib writer writers=()

	for mib in 0 1 2 3; do
		dd "if=$1" "of=$2" bs=1M skip=$mib seek=$mib count=1 oflag=direct conv=notrunc status=none &
		writers+=($!)
	done
	for writer in "${writers[@]}"; do
		wait "$writer"
	done
	# Small writes may travel within their commands.
	dd "if=$1" "of=$2" bs=4k count=8 oflag=direct conv=notrunc status=none
	dd "if=$2" bs=1M count=4 iflag=direct status=none | cmp - "$1"
}

# in_guest FUNCTION [ARGUMENT...]: it can call the other functions, but sees no variable of ours.
in_guest() {
	guest bash -euo pipefail -c "$(declare -f); ${*@Q}" || fail "'$*' failed in the guest"
}

# Decodes the trace into the file "frames", and checks that RDMA moved data both ways.
expect_clean_trace() {
	"$build/softrnic" decode "$SOFTRNIC_TRACE" >frames || fail "the trace holds no iWARP"
	expect frames ' Read Response '
	expect frames ' Write .* [1-9][0-9]* bytes'
	! grep -E ' Terminate |CRC bad' frames || fail "a connection ended in an error"
}
