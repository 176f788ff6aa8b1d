/* SPDX-License-Identifier: BSD-2-Clause */
#include "link.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MTU 9000
/* 192.0.2.1, which RFC 5737 keeps for examples. */
#define FIRST_ADDRESS 0xc0000201

static struct in_addr address_of(int side)
{
	return (struct in_addr){ htonl(FIRST_ADDRESS + side) };
}

static int set_address(int fd, unsigned long command, struct ifreq request, int side)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = address_of(side) };

	memcpy(&request.ifr_addr, &address, sizeof(address));
	return ioctl(fd, command, &request);
}

static bool open_side(struct link *link, int side)
{
	struct ifreq request = { .ifr_name = "soak", .ifr_flags = IFF_TUN | IFF_NO_PI };
	int fd;

	if (unshare(CLONE_NEWNET))
		return false;
	link->namespaces[side] = open("/proc/self/ns/net", O_RDONLY);
	link->devices[side] = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
	if (link->namespaces[side] < 0 || link->devices[side] < 0 ||
	    ioctl(link->devices[side], TUNSETIFF, &request))
		return false;

	fd = socket(AF_INET, SOCK_DGRAM, 0);
	require(!set_address(fd, SIOCSIFADDR, request, side));
	require(!set_address(fd, SIOCSIFDSTADDR, request, !side));
	request.ifr_mtu = MTU;
	require(!ioctl(fd, SIOCSIFMTU, &request));
	request.ifr_flags = IFF_UP;
	require(!ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
	return true;
}

bool link_open(struct link *link)
{
	if (link->loopback)
		return true;
	return (!geteuid() || !unshare(CLONE_NEWUSER)) && open_side(link, 0) && open_side(link, 1);
}

struct in_addr link_enter(const struct link *link, int side)
{
	if (link->loopback)
		return (struct in_addr){ htonl(INADDR_LOOPBACK) };
	require(!setns(link->namespaces[side], CLONE_NEWNET));
	return address_of(side);
}

static void carry_from(struct link *link, int side)
{
	uint8_t packet[MTU];
	ssize_t length;

	for (int count = 0; count < 64; count++) {
		length = read(link->devices[side], packet, sizeof(packet));
		if (length <= 0)
			return;
		if (random_below(&link->random, 1000) >= link->loss_permille &&
		    write(link->devices[!side], packet, length) == length)
			link->carried++;
		else
			link->dropped++;
	}
}

void link_carry(struct link *link, int ms)
{
	struct pollfd devices[] = { { .fd = link->devices[0], .events = POLLIN },
				    { .fd = link->devices[1], .events = POLLIN } };

	for (uint64_t end = now_ms() + ms; now_ms() < end;) {
		if (poll(devices, link->loopback ? 0 : 2, ms) <= 0)
			continue;
		carry_from(link, 0);
		carry_from(link, 1);
	}
}
