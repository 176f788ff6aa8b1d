/* SPDX-License-Identifier: BSD-2-Clause */
/* This replaces the system's rdma_getaddrinfo(), which would ask InfiniBand's address service for a
 * route. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "preload/abi.h"
#include "preload/nic.h"

/* Fills in an address, unless it is there already or there is none to give. */
static int supply(struct sockaddr **addr, socklen_t *length, const struct sockaddr *given,
		  socklen_t given_length)
{
	if (*addr || !given || !given_length)
		return 0;
	*addr = malloc(given_length);
	if (!*addr)
		return -1;
	memcpy(*addr, given, given_length);
	*length = given_length;
	return 0;
}

static int look_up(const char *node, const char *service, struct rdma_addrinfo *info)
{
	bool passive = info->ai_flags & RAI_PASSIVE;
	struct addrinfo *found, hints = {
		.ai_flags = (passive ? AI_PASSIVE : 0) |
			    (info->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
		.ai_family = info->ai_family,
		.ai_socktype = SOCK_STREAM,
	};
	int result = getaddrinfo(node, service, &hints, &found);

	if (result)
		return result;
	info->ai_family = found->ai_family;
	result = supply(passive ? &info->ai_src_addr : &info->ai_dst_addr,
			passive ? &info->ai_src_len : &info->ai_dst_len, found->ai_addr,
			found->ai_addrlen);
	freeaddrinfo(found);
	return result;
}

/* The QP type and the port space each imply the other. */
static void choose_service(struct rdma_addrinfo *info, const struct rdma_addrinfo *hints)
{
	bool datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP;

	info->ai_qp_type = datagram ? IBV_QPT_UD : IBV_QPT_RC;
	info->ai_port_space = datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
	if (hints->ai_qp_type)
		info->ai_qp_type = hints->ai_qp_type;
	if (hints->ai_port_space)
		info->ai_port_space = hints->ai_port_space;
}

/* Returns 0, an EAI_* code from the name lookup, or -1 with errno set. */
int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **res)
{
	static const struct rdma_addrinfo no_hints;
	struct rdma_addrinfo *info;
	int result;

	if (!node && !service && !hints)
		return minus_one_or_zero(-EINVAL);
	if (!hints)
		hints = &no_hints;
	info = calloc(1, sizeof(*info));
	if (!info)
		return -1;
	info->ai_flags = hints->ai_flags;
	info->ai_family = hints->ai_family;
	choose_service(info, hints);
	if (node || service)
		result = look_up(node, service, info);
	else
		result = supply(&info->ai_dst_addr, &info->ai_dst_len, hints->ai_dst_addr,
				hints->ai_dst_len);
	if (!result)
		result = supply(&info->ai_src_addr, &info->ai_src_len, hints->ai_src_addr,
				hints->ai_src_len);
	if (result)
		rdma_freeaddrinfo(info);
	else
		*res = info;
	return result;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *res)
{
	while (res) {
		struct rdma_addrinfo *next = res->ai_next;

		free(res->ai_src_addr);
		free(res->ai_dst_addr);
		free(res);
		res = next;
	}
}
