#!/bin/bash
# Usage: programs.sh auto|no-uring CASE [ARGUMENT...]
#
# Runs unmodified RDMA programs against each other. Each case_* function is one CASE.
# shellcheck disable=SC2317 # the cases are called by name
# shellcheck source=test/preload/common.sh
source ./common.sh

no_cm='names its peer by QP number'
# In a program with no flow control, timing decides whether this comes.
early_send='arrived before a receive was posted'

case_devices() {
	local line

	client ibv_devices
	expect client.log '^ +softrnic0[[:space:]]+[0-9a-f]{16}$' 1
	client ibv_devinfo -v
	expect client.log 'transport:[[:space:]]+iWARP'
	expect client.log 'state:[[:space:]]+PORT_ACTIVE'
	expect client.log 'GID\[ +0\]:[[:space:]]+::ffff:127.0.0.1'
	expect_silence
	run+=(--strict --no-rfc7306 --max-sge 4 --max-ird 5 --max-ord 6 --max-qp-wr 7 --max-cqe 8)
	client ibv_devinfo -v
	for line in max_sge:4 max_sge_rd:1 max_qp_rd_atom:5 max_qp_init_rd_atom:6 max_qp_wr:7 \
		max_cqe:8 atomic_cap:ATOMIC_NONE; do
		expect client.log "${line/:/:[[:space:]]+}\\b"
	done
}

# pingpong PROGRAM [FLAG...]. With -c the server reports a page that is not what was sent.
case_pingpong() {
	forgive "$no_cm"
	forgive "$early_send"
	serve 18515 "$@" -c -s 16384
	client "$@" -c -s 16384 "$server_address"
	finish
	expect client.log '^1000 iters in'
	expect server.log '^1000 iters in'
	! grep 'invalid data' server.log || fail "the data was damaged"
}

# Each end has an address of its own, as on two hosts.
case_two_addresses() {
	forgive "$no_cm"
	forgive "$early_send"
	SOFTRNIC_QP_ADDRESS=127.0.0.2 serve 18515 ibv_rc_pingpong -g 0
	SOFTRNIC_QP_ADDRESS=127.0.0.3 client ibv_rc_pingpong -g 0 127.0.0.1
	finish
	expect client.log 'remote address: .* GID ::ffff:127.0.0.2$'
	expect client.log '^1000 iters in'
}

# rping ADDRESS [FLAG...]
case_rping() {
	[[ ${2-} != -q ]] || forgive 'it gets CONNECT_RESPONSE'
	serve 7174 rping -s -a "$@" -V -C 100 -S 5000
	client rping -c -a "$@" -V -C 100 -S 5000 -v
	finish
	expect client.log '^ping data: rdma-ping-' 100
}

case_ucmatose() {
	serve 7471 ucmatose -b 127.0.0.1 -c 8 -C 50 "$@"
	client ucmatose -s 127.0.0.1 -c 8 -C 50 "$@"
	finish
	expect client.log '^data transfers complete'
	expect server.log '^return status 0'
}

case_rdma_server() {
	serve 7471 rdma_server -s 127.0.0.1
	client rdma_client -s 127.0.0.1
	finish
	expect client.log '^rdma_client: end 0'
	expect server.log '^rdma_server: end 0'
}

# rclose deregisters its regions before it destroys the QP, so the peer's last Write may find none.
forgive_rclose() {
	forgiven+='|invalid STag|no region or window has that STag'
}

# rsockets PROGRAM [FLAG...]
case_rsockets() {
	forgive_rclose
	serve 7471 "$@" -b 127.0.0.1 -T v -S 100000 -C 20 -I 5
	client "$@" -s 127.0.0.1 -T v -S 100000 -C 20 -I 5
	finish
	expect client.log '^custom +97k +20 +5 '
	expect server.log '^custom +97k +20 +5 '
}

case_rcopy() {
	forgive_rclose
	head -c 5000001 /dev/urandom >original
	serve 7427 rcopy -p 7427
	client rcopy original "127.0.0.1:$PWD/copy" -p 7427
	await "$server" cmp -s original copy
	stop
}

# symbolic [FOLDER]: rsockets in a librdmacm that is bound as -Bsymbolic-functions binds Ubuntu's.
# FOLDER holds one. Without it, one is made from rstream's own.
case_symbolic() {
	local folder=${1-$PWD/symbolic} from

	need rstream
	need objdump
	if (($# == 0)); then
		from=$(ldd "$(type -P rstream)" | awk '/librdmacm/ { print $3 }')
		mkdir "$folder"
		python3 bind_locally.py "$from" "$folder/librdmacm.so.1"
	fi
	[[ $(objdump -R "$folder/librdmacm.so.1") != *' rdma_create_id'* ]] ||
		fail "the loader still binds its calls to itself"
	export LD_LIBRARY_PATH=$folder
	[[ $(ldd "$(type -P rstream)") == *"$folder/librdmacm"* ]] || fail "rstream does not use it"
	if [[ $(uname -m) == x86_64 ]]; then
		case_rsockets rstream
		case_rsockets rstream -T b
		case_rsockets riostream
		case_rcopy
		client ./own-runpath-probe librdmacm.so.1
		expect client.log '^rsockets works$'
	fi
	! timeout "$limit" ./fixed-code-probe "${run[@]}" rstream -s 127.0.0.1 >client.log 2>&1 ||
		fail "rstream ran with no server"
	expect client.log '^softrnic: rsockets will not work: .*-Bsymbolic-functions' 1
}

# perftest_once PROGRAM [FLAG...]. On a busy machine it cannot gauge the clock, and its rates are void.
perftest_once() {
	echo "$*"
	serve 18515 "$@" -F
	client "$@" -F "$server_address"
	finish
	expect client.log '^ *[0-9]+ +[0-9]+00[[:space:]]'
}

# perftest VERB [-R]
case_perftest() {
	[[ ${2-} ]] || forgive "$no_cm"
	[[ $1 != send ]] || forgive "$early_send"
	perftest_once "ib_$1_lat" -n 100 "${@:2}"
	perftest_once "ib_$1_bw" -n 300 "${@:2}"
	perftest_once "ib_$1_bw" -n 300 "${@:2}" -b
	perftest_once "ib_$1_bw" -n 300 "${@:2}" -q 4
}

# These two are right for iWARP hardware, so the checks must find nothing in them.
case_strict() {
	run+=(--strict)
	case_rping 127.0.0.1
	perftest_once ib_write_bw -n 300 -R
}

case_qperf() {
	local test
	forgive "$early_send"
	serve 19765 qperf
	for test in rc_bw rc_bi_bw rc_lat rc_rdma_{read,write}_{bw,lat} rc_rdma_write_poll_lat \
		{rc_{compare_swap,fetch_add}_mr,ver_rc_{compare_swap,fetch_add}}; do
		client qperf 127.0.0.1 -t 1 --timeout "$limit" "$@" "$test"
		expect client.log '^ +(bw|latency|msg_rate) += +[0-9.]*[1-9]'
	done
	# When its time is up the server stops posting receives, with messages still on their way.
	grep -v 'no buffer available' server.log >complaints.log || true
	rm server.log
	stop
}

# fio VERB
case_fio() {
	local job=(fio --name=job --ioengine=rdma --port=8998 --bs=64k --size=16m --iodepth=8)

	forgive "$early_send"
	serve 8998 "${job[@]}" --rw=read
	client "${job[@]}" --rw=write --hostname=127.0.0.1 --verb="$1"
	finish
	expect client.log 'err= 0'
	expect client.log 'io=16.0MiB'
}

# libfabric PROVIDER ENDPOINT
case_libfabric() {
	forgive "$early_send"
	serve 47592 fi_pingpong -p "$1" -e "$2" -c -I 20
	client fi_pingpong -p "$1" -e "$2" -c -I 20 127.0.0.1
	finish
	expect client.log '^64 +20 +=20 '
	expect client.log '^1m +20 +=20 '
}

describe_dapl() {
	echo 'softrnic u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "127.0.0.1 0" ""' >dat.conf
	export DAT_OVERRIDE=$PWD/dat.conf
}

# dtest [FLAG...]. The buffer has its default size; only the number of bursts is cut.
case_dtest() {
	forgive "$early_send"
	describe_dapl
	serve 15828 dtest -P softrnic "$@" -B 10
	client dtest -P softrnic "$@" -B 10 -h 127.0.0.1
	finish
	expect client.log 'DAPL Test Complete. PASSED'
	expect server.log 'DAPL Test Complete. PASSED'
}

case_dapltest() {
	forgive "$early_send"
	local at=(-D softrnic -s 127.0.0.1)

	describe_dapl
	serve 62000 dapltest -T S -D softrnic
	client dapltest -T T "${at[@]}" -i 100 -t 2 -w 2 -V \
		client SR 4096 2 server RW 4096 1 client RR 4096 1 server SR 256 3
	expect client.log '^Total RDMA Read +: +[0-9.]*[1-9]'
	! grep -iE 'error|fail' client.log server.log || fail "dapltest found a fault"
	client dapltest -T Q "${at[@]}"
	finish
}

case_mpi() {
	need mpicc
	mpicc -o mpi_job mpi_job.c || fail "cannot build the job"
	client mpirun -np 4 --oversubscribe --mca mpi_yield_when_idle 1 --mca pml cm --mca mtl ofi \
		--mca mtl_ofi_provider_include 'verbs;ofi_rxm' --mca btl self --mca osc pt2pt \
		-x SOFTRNIC_VERBOSE=1 ./mpi_job
	expect client.log '^rank [0-3] of 4: all data is right' 4
	expect client.log '^softrnic: .*MPA'
}

# mpich [VARIABLE=VALUE...]. Its mpicc names a compiler of conda's, and adds no path for libmpi.
case_mpich() {
	local prefix

	need mpichversion
	prefix=$(dirname "$(type -P mpichversion)")/..
	MPICH_CC=gcc mpicc -o mpi_job mpi_job.c "-Wl,-rpath,$prefix/lib" ||
		fail "cannot build the job"
	client env "$@" mpiexec -host 127.0.0.1 -n 4 ./mpi_job
	expect client.log '^rank [0-3] of 4: all data is right' 4
	! grep -a 'no version information' client.log || fail "it got a library of the system's"
}

# libfabric gives an iWARP device no data in completions, so MPICH has to be told to do without.
case_mpich_on_the_device() {
	case_mpich SOFTRNIC_VERBOSE=1 'FI_PROVIDER=verbs;ofi_rxm' \
		MPIR_CVAR_{NOLOCAL=1,CH4_NETMOD=ofi,CH4_OFI_ENABLE_DATA=0}
	expect client.log '^softrnic: .*MPA'
}

# This is the newest cmtime. With only two peers it would go on to connect ids that have no QP,
# which iWARP does not allow.
case_cmtime() {
	local cmtime=(cmtime -b 127.0.0.1 -C 127.0.0.1 -c 20 -P 3)

	# It passes its QPs to rdma_connect by number, and counts on InfiniBand's event.
	forgive 'it gets CONNECT_RESPONSE'
	serve 7471 "${cmtime[@]}" -L
	timeout "$limit" "${run[@]}" "${cmtime[@]}" >other.log 2>&1 &
	client "${cmtime[@]}"
	wait $! || fail "the other client exited with $?"
	finish
	expect client.log '^full connect '
}

case_pyverbs() {
	forgive "$no_cm"
	/usr/bin/python3 -c 'import pyverbs' 2>/dev/null || skip "pyverbs is not installed"
	client /usr/bin/python3 pyverbs_loop.py
	expect client.log '^sent, written and read$'
	expect_silence
}

# Those of rdma-core's own tests that use reliable connections and need no network device in sysfs.
case_rdma_core_tests() {
	local name chosen=()

	/usr/bin/python3 -c 'import pyverbs' 2>/dev/null || skip "pyverbs is not installed"
	cp -r /usr/share/doc/rdma-core/tests . || skip "pyverbs was installed without its tests"
	gunzip -r tests
	for name in DeviceTest CQAPITest PDTest MWTest _rc_traffic qp_ex_rc_ test_create_rc_qp \
		test_modify_rc_qp test_atomic_{cmp,fetch,non,invalid_{lkey,rkey,mr}} test_mr_rereg; do
		chosen+=(-k "$name")
	done
	rm tests/test_{mlx5,efa,cuda,odp,parent_domain,shared_pd}*
	PYTHONPATH=$PWD client /usr/bin/python3 tests/run_tests.py -v "${chosen[@]}"
	expect client.log '^OK'
	(($(grep -cE '(^|[.]{3} )ok$' client.log) >= 40)) || fail "too few of the tests ran"
}

case_dlopen() {
	# A sanitizer's own dlopen() would lose the RUNPATH that the probe checks.
	run=("$PWD/softrnic" run)
	client ./dlopen-probe
	expect client.log '^softrnic0 through libibverbs, softrnic0 through librdmacm$'
}

if [[ $1 == no-uring && ! ${URING_IS_DENIED-} ]]; then
	URING_IS_DENIED=1 SOFTRNIC_IO=auto exec ./no-uring-probe bash "$0" "$@"
fi
((EUID != 0)) || fail "this must run without privileges"
need ss
[[ $(type -P rping) == "${PROGRAMS_PREFIX-}"* ]] || fail "this user cannot reach $PROGRAMS_PREFIX"
"case_$2" "${@:3}"
