# shellcheck shell=bash
# For a script that needs no sandbox. It uses the build tree that its first argument names, and goes
# on in an empty folder.
here=$(dirname "$(readlink -f "$0")")
build=$1
work=$(mktemp -d -t softrnic-test.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$build" || exit
# shellcheck source=test/preload/common.sh
source "$here/common.sh"
cd "$work"
# shellcheck disable=SC2034 # the scripts use it
softrnic=$build/softrnic
