/* SPDX-License-Identifier: BSD-2-Clause */
#include "raw.h"

#include <errno.h>
#include <linux/filter.h>
#include <unistd.h>

#include "octets.h"

enum {
	MAX_PORTS = 600, /* the filter for more could exceed net.core.optmem_max */
	BUFFER_SIZE = 4 << 20
};

static struct {
	int fd;
	union endpoint address;
	struct {
		int fd;
		uint16_t number;
	} ports[MAX_PORTS];
	size_t count;
} raw = { .fd = -1 };

static const struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);

static bool attach(int fd, const struct sock_filter *code, size_t len)
{
	const struct sock_fprog program = { (unsigned short)len, (struct sock_filter *)code };

	return !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

static int check_filtered_socket(int type)
{
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, IPPROTO_TCP);
	int err = fd >= 0 && attach(fd, &drop, 1) ? 0 : errno;

	if (fd >= 0)
		close(fd);
	return err;
}

const char *raw_check_rights(void)
{
	int err = check_filtered_socket(SOCK_RAW);

	if (!err)
		err = check_filtered_socket(SOCK_STREAM);
	if (err == EPERM || err == EACCES)
		return "it needs root, or CAP_NET_RAW and CAP_NET_ADMIN, or a user namespace as --tap makes one";
	return err ? strerror(err) : NULL;
}

/* A raw socket sees the IP header of IPv4, and not that of IPv6. */
static bool filter_by_port(void)
{
	const struct sock_filter ipv4_header = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0);
	const struct sock_filter no_header = BPF_STMT(BPF_LDX | BPF_IMM, 0);
	struct sock_filter code[3 + 2 * MAX_PORTS], *at = code;

	*at++ = is_ipv4(&raw.address) ? ipv4_header : no_header;
	*at++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2);
	for (size_t i = 0; i < raw.count; i++) {
		*at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, raw.ports[i].number, 0, 1);
		*at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
	}
	*at++ = drop;
	return attach(raw.fd, code, (size_t)(at - code));
}

static bool open_on(const union endpoint *local)
{
	const int size = BUFFER_SIZE;

	if (raw.fd >= 0) {
		errno = EADDRNOTAVAIL;
		return is_ipv4(local) == is_ipv4(&raw.address) &&
		       has_address(&raw.address, address_of(local));
	}
	raw.address = with_port(*local, 0);
	raw.fd = socket(local->any.sa_family, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_TCP);
	return raw.fd >= 0 && attach(raw.fd, &drop, 1) &&
	       !setsockopt(raw.fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) &&
	       !bind(raw.fd, &raw.address.any, sizeof(raw.address));
}

static uint16_t give_up(int fd)
{
	int err = errno;

	close(fd);
	errno = err;
	return 0;
}

uint16_t raw_take_port(int fd)
{
	union endpoint local = { 0 };
	socklen_t len = sizeof(local);

	errno = EMFILE;
	if (raw.count == MAX_PORTS || getsockname(fd, &local.any, &len) || !open_on(&local) ||
	    !attach(fd, &drop, 1) || listen(fd, 1))
		return give_up(fd);
	raw.ports[raw.count].fd = fd;
	raw.ports[raw.count++].number = (uint16_t)port_of(&local);
	return filter_by_port() ? (uint16_t)port_of(&local) : 0;
}

uint16_t raw_take_free_port(void)
{
	int fd = socket(raw.address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return 0;
	return bind(fd, &raw.address.any, sizeof(raw.address)) ? give_up(fd) : raw_take_port(fd);
}

void raw_close(void)
{
	while (raw.count)
		close(raw.ports[--raw.count].fd);
	if (raw.fd >= 0)
		close(raw.fd);
	raw.fd = -1;
}

int raw_fd(void)
{
	return raw.fd;
}

uint8_t *raw_receive(uint8_t *room, size_t *len, union endpoint *from)
{
	socklen_t from_len = sizeof(*from);
	ssize_t got = recvfrom(raw.fd, room, RAW_ROOM, MSG_DONTWAIT, &from->any, &from_len);
	size_t header;

	if (got <= 0)
		return NULL;
	header = is_ipv4(&raw.address) ? smaller(4 * (size_t)(*room & 15), (size_t)got) : 0;
	*len = (size_t)got - header;
	return room + header;
}

bool raw_send(const uint8_t *bytes, size_t len, const union endpoint *to)
{
	const union endpoint host = with_port(*to, 0);

	return sendto(raw.fd, bytes, len, 0, &host.any, sizeof(host)) >= 0;
}
