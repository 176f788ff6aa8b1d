#!/bin/bash
# Usage: sandbox BUILD_DIR [two_hosts.sh] mpi.sh iwarp|roce CASE [ARGUMENT...]
#
# Runs mpi_job.c with four ranks, or with two on each host.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/counted.sh
source ./counted.sh
run+=(--as "$1")

# The job's largest messages come to 64 MiB at least, of which 37 cross between two hosts. Neither
# its collectives nor its one-sided calls come near that alone. One host counts each byte twice.
if [[ ${SERVER_HOST-} ]]; then
	payload=$((37 << 20))
	hosts=$client_address:2,$server_address:2
	job=("${run[@]}" --qp-address auto ./mpi_job)
	# This stands in for ssh, and so passes on no more of the environment than a login would have.
	cat >rsh <<-END
		#!/bin/bash
		shift
		exec ${on_server[*]@Q} env -i PATH=${PATH@Q} HOME=${HOME@Q} TMPDIR=${TMPDIR@Q} sh -c "\$*"
	END
	chmod +x rsh
else
	payload=$((2 * 64 << 20))
	hosts=127.0.0.1:4
	job=(./mpi_job)
fi

launch() {
	client_moves "$payload" "$@" "${job[@]}"
	expect client.log '^rank [0-3] of 4: all data is right' 4
	! grep -aE 'UCX +(WARN|ERROR)|no version information' client.log || fail "it complained"
	expect_silence
}

open_mpi() {
	need mpicc
	mpicc -o mpi_job mpi_job.c || fail "cannot build the job"
	launch mpirun -np 4 -H "$hosts" --bind-to none --mca mpi_yield_when_idle 1 \
		${SERVER_HOST:+--mca plm_rsh_agent "$PWD/rsh"} --mca btl self "$@"
}

# open_mpi_ucx [TRANSPORTS]. Open MPI takes UCX only for Mellanox's cards, unless it is told.
case_open_mpi_ucx() {
	forgive_last_flush
	open_mpi --mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		${1:+-x "UCX_TLS=$1"}
}

case_open_mpi_libfabric() {
	forgive 'arrived before a receive was posted'
	open_mpi --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm' \
		--mca osc pt2pt
}

# mpich [VARIABLE=VALUE...]. Its mpicc names a compiler of conda's, and adds no path for libmpi.
mpich() {
	local prefix

	need mpichversion
	prefix=$(dirname "$(type -P mpichversion)")/..
	MPICH_CC=gcc mpicc -o mpi_job mpi_job.c "-Wl,-rpath,$prefix/lib" ||
		fail "cannot build the job"
	# On one host it would use shared memory of its own.
	[[ ${SERVER_HOST-} ]] || export MPIR_CVAR_NOLOCAL=1
	launch env "$@" mpiexec -n 4 -hosts "$hosts" -localhost "$client_address" -launcher rsh \
		-launcher-exec "$PWD/rsh"
}

# mpich_ucx [TRANSPORTS]
case_mpich_ucx() {
	forgive_last_flush
	mpich ${1:+"UCX_TLS=$1"}
}

case_mpich_libfabric() {
	mpich MPIR_CVAR_CH4_NETMOD=ofi 'FI_PROVIDER=verbs;ofi_rxm'
}

"case_$2" "${@:3}"
