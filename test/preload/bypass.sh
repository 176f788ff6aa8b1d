#!/bin/bash
# Usage: sandbox BUILD_DIR bypass.sh iwarp|roce CASE
#
# One line says that UCX or libfabric has passed the device over, and doing as it says ends that.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh
run+=(--as "$1")
flag='run with --as roce and '
[[ $1 == iwarp ]] || flag=

# advised LIBRARY PATTERN: the client has had one line. Its advice, from the PATTERN on, is $advice.
advised() {
	local line="^softrnic: $1 passed over softrnic0, .* To use it, $flag$2(.*)\. --require-rdma makes"

	expect client.log '^softrnic: ' 1
	expect client.log "$line" 1
	read -ra advice < <(sed -nE "s/$line.*/\1/p" client.log) || true
	run+=(--as roce --require-rdma)
	forgive_last_flush
}

pair() {
	serve "$@"
	client "${@:2}" 127.0.0.1
	wait "$server" || fail "the server exited with $?"
}

case_ucx() {
	local command=(ucx_perftest -t tag_bw -n 10 -w 1 -f)

	# On RoCE it would wire its endpoints up through the device, whichever transport it then took.
	[[ $flag ]] || export UCX_TLS=tcp
	pair 13337 "${command[@]}"
	advised UCX 'set '
	pair 13337 env "${advice[@]}" "${command[@]}"
	expect_silence
}

case_libfabric() {
	local command=(fi_pingpong -e msg -I 10 -S 64)

	SOFTRNIC_NO_WARNINGS=1 pair 47592 "${command[@]}" -p tcp
	expect_silence
	pair 47592 "${command[@]}" -p tcp
	advised libfabric 'choose the provider verbs'
	pair 47592 "${command[@]}" -p verbs
	expect_silence
}

case_earlier_data() {
	cc -o mover mover.c -libverbs || fail "cannot build the mover"
	forgive 'names its peer by QP number'
	serve 47592 fi_pingpong -e msg -I 10 -S 64 -p tcp
	client sh -c './mover && fi_pingpong -e msg -I 10 -S 64 -p tcp 127.0.0.1'
	wait "$server" || fail "the server exited with $?"
	expect server.log 'libfabric passed over' 1
	rm server.log
	expect_silence
}

case_no_client() {
	cc -o fabric_listen fabric_listen.c -lfabric || skip "libfabric-dev is not installed"
	client ./fabric_listen 127.0.0.1 7471 alone
	expect_silence
}

# The line goes to a pipe whose reader has ended.
case_no_reader() {
	local command=(fi_pingpong -e msg -I 10 -S 64 -p tcp) pipe

	exec {pipe}> >(:)
	wait $!
	serve 47592 "${command[@]}"
	timeout "$limit" env --default-signal=PIPE "${run[@]}" "${command[@]}" 127.0.0.1 \
		>client.log 2>&"$pipe" || fail "the client exited with $?"
	wait "$server" || fail "the server exited with $?"
	expect server.log 'libfabric passed over' 1
}

case_tools() {
	client sh -c 'ucx_info -d && fi_info && ibv_devinfo && ompi_info && mpirun -np 1 true'
	expect client.log 'domain: softrnic0'
	expect_silence
}

case_open_mpi() {
	local launcher=(mpirun -np 4 -H 127.0.0.1:4 --bind-to none --mca mpi_yield_when_idle 1)

	need mpicc
	mpicc -o mpi_ring mpi_ring.c || fail "cannot build the job"
	client "${launcher[@]}" ./mpi_ring
	advised 'Open MPI' 'give mpirun '
	client "${launcher[@]}" "${advice[@]}" ./mpi_ring
	expect_silence
}

case_mpich() {
	need mpichversion
	MPICH_CC=gcc mpicc -o mpi_ring mpi_ring.c "-Wl,-rpath,$(dirname "$(type -P mpichversion)")/../lib" ||
		fail "cannot build the job"
	client mpiexec -n 4 -hosts 127.0.0.1 ./mpi_ring
	advised UCX 'set '
	client env "${advice[@]}" mpiexec -n 4 -hosts 127.0.0.1 ./mpi_ring
	expect_silence
}

"case_$2"
