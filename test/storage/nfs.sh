#!/bin/bash
# The kernel's NFS/RDMA client uses files of nfs-ganesha, which runs on softrnic.
# shellcheck source=test/storage/common.sh
source "$(dirname "$0")/common.sh"

# mount_export VERSION TRANSPORT PORT
mount_export() {
	local options=vers=$1,proto=$2,port=$3,addr=$HOST_IP,soft,timeo=600,retrans=1

	if [[ $1 == 3 ]]; then
		options+=,nolock,mountproto=tcp,mountport=20048
	else
		options+=,clientaddr=$GUEST_IP
	fi
	mkdir -p /run/nfs
	busybox mount -t nfs -o "$options" "$HOST_IP:/export" /run/nfs
	grep " /run/nfs .*vers=$1,.*,proto=$2," /proc/mounts
}

# Each mount starts with an empty cache. The one over TCP shows what the server really holds.
use_files() {
	local folder=/run/nfs/$1 transport

	mount_export "$1" rdma 20049
	mkdir "$folder"
	cp -t "$folder" files/*
	busybox umount /run/nfs

	for transport in 'rdma 20049' 'tcp 2049'; do
		# shellcheck disable=SC2086
		mount_export "$1" $transport
		diff --recursive files "$folder"
		busybox umount /run/nfs
	done
}

# The sizes lie on both sides of what fits in a Send, and need each amount of XDR padding.
mkdir files state
for size in 1 1022 4099 65536 1048577 2097152; do
	make_data "files/$size" $size
done

# The export is in memory, because one of real files needs root. It keeps 2 MiB of each file.
cat >ganesha.conf <<END
NFS_CORE_PARAM {
	Protocols = 3, 4, NFSRDMA;
	NFS_RDMA_Port = 20049;
	NFS_RDMA_Protocol_Versions = ALL;
	MNT_Port = 20048;
	Enable_UDP = false;
	Mount_Path_Pseudo = true;
	Allow_Set_IO_Flusher_Fail = true;
	Plugins_Dir = "$GANESHA/lib/ganesha";
}
NFSV4 { Graceless = true; RecoveryRoot = "$PWD/state"; Only_Numeric_Owners = true; }
MEM { Inode_Size = 2097152; }
EXPORT {
	Export_Id = 1; Path = /export; Pseudo = /export;
	Access_Type = RW; Squash = None; SecType = sys; Protocols = 3, 4; Transports = TCP;
	FSAL { Name = MEM; }
}
END
serve 20049 "$GANESHA/bin/ganesha.nfsd" -F -f "$PWD/ganesha.conf" -L "$PWD/ganesha.log" -p "$PWD/pid"
await "$server" grep -q 'NFS SERVER INITIALIZED' ganesha.log

in_guest use_files 3
in_guest use_files 4.0
expect_clean_trace
expect_silence
kill -KILL "$(<pid)"
