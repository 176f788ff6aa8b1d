/* SPDX-License-Identifier: BSD-2-Clause */
/* A place is a Unix socket with an abstract name, and the memory is a sealed memfd. */
#include "os/meeting.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/file.h"
#include "os/linux/descriptor.h"
#include "os/shared.h"
#include "os/socket.h"

#define BACKLOG 8

struct place {
	struct sockaddr_un address;
	socklen_t size;
};

struct parcel {
	char byte;
	struct iovec data;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static void add_to_name(struct text *name, const union os_address *end)
{
	uint8_t host[OS_MAX_HOST_BYTES];
	size_t length = os_address_host(end, host);

	for (size_t i = 0; i < length; i++)
		text_add(name, "%02x", host[i]);
	text_add(name, ":%u/", os_address_port(end));
}

/* The name has a version, so two ends with different layouts of the memory never meet. */
static struct place place_of(const union os_address *initiator, const union os_address *responder)
{
	struct place place = { .address.sun_family = AF_UNIX };
	struct text name = { place.address.sun_path + 1, sizeof(place.address.sun_path) - 1, 0 };

	text_add(&name, "softrnic/shm1/");
	add_to_name(&name, initiator);
	add_to_name(&name, responder);
	place.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.length);
	return place;
}

static int open_socket(void)
{
	return DESCRIPTOR_OPEN(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static bool is_own_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static void prepare(struct parcel *parcel)
{
	*parcel = (struct parcel){ .data = { &parcel->byte, 1 } };
	parcel->message = (struct msghdr){ .msg_iov = &parcel->data,
					   .msg_iovlen = 1,
					   .msg_control = parcel->control,
					   .msg_controllen = sizeof(parcel->control) };
}

os_handle os_meeting_open(os_handle socket, const union os_address *peer)
{
	union os_address local;
	struct place place;
	int err = os_socket_local(socket, &local), fd = err ? err : open_socket();

	if (fd < 0)
		return fd;
	place = place_of(&local, peer);
	if (!bind(fd, (struct sockaddr *)&place.address, place.size) && !listen(fd, BACKLOG))
		return fd;
	err = -errno;
	descriptor_close(&fd);
	return err;
}

static int send_memory(int fd, int memory)
{
	struct cmsghdr *header;
	struct parcel parcel;

	prepare(&parcel);
	header = CMSG_FIRSTHDR(&parcel.message);
	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(memory)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &memory, sizeof(memory));
	return sendmsg(fd, &parcel.message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* The send comes last, because the peer takes it for a promise that this end has the memory. */
static int leave_memory(int fd, size_t size, void **memory)
{
	int file = os_shared_create("softrnic-shm", (int64_t)size), err = file;

	if (file >= 0)
		err = os_file_size(file) < (int64_t)size ? -EFBIG
							 : os_shared_map(file, 0, size, memory);
	if (!err && (err = send_memory(fd, file)))
		os_shared_unmap(*memory, size);
	descriptor_close(&file);
	return err;
}

int os_meeting_offer(os_handle socket, size_t size, void **memory)
{
	union os_address local, peer;
	struct place place;
	int fd, err;

	if (os_socket_local(socket, &local) || os_socket_peer(socket, &peer))
		return -ENOENT;
	fd = open_socket();
	if (fd < 0)
		return fd;
	place = place_of(&peer, &local);
	if (connect(fd, (struct sockaddr *)&place.address, place.size))
		err = errno == ECONNREFUSED ? -ENOENT : -errno;
	else
		err = is_own_user(fd) ? leave_memory(fd, size, memory) : -EACCES;
	descriptor_close(&fd);
	return err;
}

/* Returns the descriptor that has been sent, or -1 as a system call does. */
static int receive_memory(int fd)
{
	const struct cmsghdr *header;
	struct parcel parcel;
	int memory = -1;

	prepare(&parcel);
	/* With no room for a second descriptor, none can be left open. */
	parcel.message.msg_controllen = CMSG_LEN(sizeof(memory));
	if (recvmsg(fd, &parcel.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0) {
		errno = ENOENT;
		return -1;
	}
	header = CMSG_FIRSTHDR(&parcel.message);
	if (header && header->cmsg_type == SCM_RIGHTS &&
	    header->cmsg_len == CMSG_LEN(sizeof(memory)))
		memcpy(&memory, CMSG_DATA(header), sizeof(memory));
	errno = parcel.message.msg_flags & MSG_CTRUNC ? EMFILE : EPROTO;
	return memory;
}

/* If the memory could shrink, the peer could crash this process. */
static int map_memory(int file, size_t size, void **memory)
{
	int seals = fcntl(file, F_GET_SEALS);

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || os_file_size(file) != (int64_t)size)
		return -EPROTO;
	return os_shared_map(file, 0, size, memory);
}

/* Any user can come to the place, so the others are passed over. */
int os_meeting_take(os_handle place, size_t size, void **memory)
{
	int file = -ENOENT, err;

	for (int i = 0; i <= BACKLOG && file == -ENOENT; i++) {
		int fd = os_socket_accept(place);

		if (fd < 0)
			return fd == -EAGAIN ? -ENOENT : fd;
		if (is_own_user(fd))
			file = DESCRIPTOR_OPEN(receive_memory(fd));
		descriptor_close(&fd);
	}
	err = file < 0 ? file : map_memory(file, size, memory);
	descriptor_close(&file);
	return err;
}
