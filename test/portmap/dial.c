/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes one device dial, once for each line of "HOST PORT OWN_PORT" on stdin, and prints
 * "OWN_PORT PEER_PORT OUTCOME". An OWN_PORT of 0 binds nothing, and one of -1 gives up at once.
 */
#include <arpa/inet.h>
#include <softrnic/softrnic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int err)
{
	if (!err)
		return;
	fprintf(stderr, "dial: %s\n", rnic_last_error());
	exit(1);
}

static void report(struct rnic_id *id)
{
	char outcome[RNIC_SENTENCE_MAX];
	struct rnic_id_attr attr;
	struct sockaddr_in peer; /* IPv6 has its port at the same place. */

	check(rnic_query_id(id, &attr));
	memcpy(&peer, &attr.peer_addr, sizeof(peer));
	rnic_describe_id(id, outcome, sizeof(outcome));
	printf("%u %u %s\n", rnic_id_port(id), ntohs(peer.sin_port), outcome);
	fflush(stdout);
}

static void dial(struct rnic_device *device, struct rnic_channel *channel, struct rnic_qp *qp,
		 char *line)
{
	char *rest = strchr(line, ' ');
	long port = strtol(rest, &rest, 10), own_port = strtol(rest, NULL, 10);
	struct rnic_id *id;

	line[strcspn(line, " ")] = '\0';
	check(rnic_create_id(device, own_port < 0 ? channel : NULL, NULL, &id));
	if (own_port > 0)
		check(rnic_bind_addr(id, NULL, (uint16_t)own_port));
	check(rnic_resolve_addr(id, line, (uint16_t)port));
	rnic_connect(id, qp, NULL);
	check(rnic_disconnect(id));
	report(id);
	check(rnic_destroy_id(id));
}

int main(void)
{
	struct rnic_device *device;
	struct rnic_channel *channel;
	struct rnic_pd *pd;
	struct rnic_cq *cq;
	struct rnic_qp *qp;
	char line[100];

	check(rnic_open_device(NULL, &device));
	check(rnic_create_channel(device, &channel));
	check(rnic_alloc_pd(device, &pd));
	check(rnic_create_cq(device, &(struct rnic_cq_attr){ .depth = 2 }, &cq));
	check(rnic_create_qp(pd, &(struct rnic_qp_attr){ .send_cq = cq }, &qp));
	while (fgets(line, sizeof(line), stdin))
		dial(device, channel, qp, line);
	check(rnic_destroy_qp(qp) || rnic_destroy_cq(cq) || rnic_dealloc_pd(pd) ||
	      rnic_destroy_channel(channel) || rnic_close_device(device));
	return 0;
}
