#!/bin/bash
# Usage: portability.sh BUILD_DIR
#
# Each faulty program works with a warning, fails under --strict, and passes that once it is mended.
here=$(dirname "$(readlink -f "$0")")
build=$(realpath "$1")
work=$(mktemp -d -t softrnic-test.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$build" || exit
# shellcheck source=test/preload/common.sh
source "$here/common.sh"
cd "$work"
mkfifo heard

# faulty STATUS 'FAULT [mended]' FLAG...
# The program's stderr comes round to its stdin, so that it can be late until it has been warned.
faulty() {
	local words status=0

	read -ra words <<<"$2"
	# shellcheck disable=SC2094 # it is a pipe
	timeout "$limit" "$build/softrnic" run "${@:3}" "$build/test/preload/faulty" "${words[@]}" \
		<>heard 2>&1 >out.log | tee -p err.log 1<>heard || status=$?
	((status == $1)) || fail "'$2' with '${*:3}' exited with $status, not $1"
}

says_nothing() {
	[[ ! -s err.log ]] || fail "softrnic complained"
}

warns() {
	expect err.log 'not portable' 1
	expect err.log "^softrnic: not portable: QP [0-9]+, $1.*\. [A-Z].*\.$"
}

# is_refused FAULT WARNING FAILURE [FLAG...]
is_refused() {
	faulty 1 "$1" --strict "${@:4}"
	warns "$2"
	expect out.log "$3"
	faulty 0 "$1 mended" --strict "${@:4}"
	says_nothing
}

# check FAULT WARNING FAILURE [FLAG...]
check() {
	echo "$1"
	faulty 0 "$1" "${@:4}"
	warns "$2"
	is_refused "$@"
}

check early-send "the peer's Send with MSN 1: it arrived before a receive" 'Flushed' \
	--recv-wait forever
check sink-rights 'Read with wr_id 42: its sink has no remote write' 'local protection error'
check sink-list 'Read with wr_id 42: its sink has several SGEs' 'ibv_post_send.*Invalid argument'
check server-first 'Send with wr_id 42: the responder sends first' 'Flushed' --rtr none
check no-cm 'ibv_modify_qp to RTR: it names its peer' 'ibv_modify_qp.*Invalid argument'
check send-with-imm 'Send with Immediate with wr_id 42' 'ibv_post_send.*not supported'
check region-gone 'Send with wr_id 42: its region was deregistered' 'local protection error'

echo buffer-changed, which only --strict looks for
faulty 0 buffer-changed
says_nothing
is_refused buffer-changed 'Send with wr_id 42: its buffer was changed' 'local protection error'

echo what draws no warning
faulty 0 server-first --strict
says_nothing
for fault in no-cm sink-rights; do
	faulty 0 $fault --no-warnings
	says_nothing
done

echo a lowered read depth, which -v names
faulty 1 'no-cm mended' --max-ord 1 -v
expect err.log "^softrnic: initiator_depth is 2, but the device's limit is 1$"
faulty 1 no-cm --max-ord 1 -v
expect err.log "^softrnic: max_rd_atomic is 2, but the device's limit is 1$"

echo injected faults, as a verbs program sees them
faulty 1 'no-cm mended' --fault reject
expect out.log '^event: RDMA_CM_EVENT_REJECTED$'
faulty 1 'no-cm mended' --fault timeout:ms=1
expect out.log '^event: RDMA_CM_EVENT_UNREACHABLE$'
faulty 1 'no-cm mended' --fault fail-qp
expect out.log 'rdma_create_qp.*Cannot allocate memory'
# The program's second connection is the one that it accepts.
for fault in reject timeout; do
	faulty 0 'no-cm mended' --fault $fault:nth=2
	expect err.log "^softrnic: $fault can do nothing on QP 2, which accepts" 1
done
