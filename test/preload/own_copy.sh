#!/bin/bash
# Usage: own_copy.sh BUILD_DIR
#
# A program that brings its own rdma-core gets that and none of the system's, and finds the device.
here=$(dirname "$(readlink -f "$0")")
build=$1
work=$(realpath "$(mktemp -d -t softrnic-test.XXXXXX)")
trap 'rm -rf "$work"' EXIT
cd "$build" || exit
# shellcheck source=test/preload/common.sh
source "$here/common.sh"
cd "$work"
# These plain programs start the device's thread, so ThreadSanitizer has to precede the C library.
tsan=$(ldd "$library" | awk '/libtsan/ { print $3 }')
[[ ! $tsan ]] || run=(env "LD_PRELOAD=$library:$tsan" "${run[@]}")
cp "$build"/test/preload/{own-{runpath,rpath,linked}-probe,libplugin-probe.so} .

# maps FOLDER PROBE LIBRARY: the probe finds the device, and has rdma-core from FOLDER alone.
maps() {
	echo "${*:2}"
	client "./own-$2-probe" "$3"
	expect client.log '^found softrnic0$'
	[[ $3 == *plugin* ]] || expect client.log '^Work Request Flushed Error$'
	[[ $3 != *rdmacm* ]] || expect client.log '^rsockets works$'
	expect client.log " $1/libibverbs"
	! grep -E '/lib(ibverbs|rdmacm)|differs' client.log | grep -vF " $1/" ||
		fail "it has a library from elsewhere"
	expect_silence
}

mapfile -t system < <(ldd libplugin-probe.so | awk '/libibverbs|librdmacm|libnl/ { print $3 }')
folder=$(dirname "$(realpath "${system[0]}")")
maps "$folder" runpath libibverbs.so.1
maps "$folder" runpath librdmacm.so.1

# These copies have no RUNPATH of their own, so the program's RPATH is all that finds a dependency.
mkdir own
cp "${system[@]}" own
ln -s libibverbs.so.1 own/libibverbs.so
for name in libibverbs.so{.1,,.absent} {"$work","\$ORIGIN"}/own/libibverbs.so.1; do
	maps "$work/own" runpath "$name"
done
for name in libibverbs.so.1 librdmacm.so.1 ./libplugin-probe.so; do
	maps "$work/own" rpath "$name"
	expect client.log " $work/own/libnl-3"
	! grep /libnl client.log | grep -vF " $work/own/" || fail "it has the system's libnl"
done
maps "$work/own" runpath ./libplugin-probe.so
[[ $(ldd own-linked-probe) == *libplugin-probe* ]] || fail "the probe is not linked with the plug-in"
maps "$work/own" linked libplugin-probe.so

# A program that tries one path after another must learn which of them do not exist.
! "${run[@]}" ./own-runpath-probe absent/libibverbs.so.1 >client.log 2>&1 || fail "it opened nothing"
expect client.log '^failed: absent/libibverbs.so.1: cannot open'
