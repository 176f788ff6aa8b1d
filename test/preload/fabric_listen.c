/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: fabric_listen HOST PORT [alone]
 *
 * Listens at that address through libfabric's verbs provider, and connects to it unless "alone".
 */
#include <netdb.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_MS 20000
#define ok(call) check((call) == 0, #call)

static struct fid_fabric *fabric;
static struct fid_eq *events;

static void check(int holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "failed: %s\n", what);
	exit(1);
}

static struct fi_info *look_up(const char *host, const char *port, uint64_t flags)
{
	struct fi_info *hints = fi_allocinfo(), *info;

	check(hints != NULL, "fi_allocinfo");
	hints->fabric_attr->prov_name = strdup("verbs");
	hints->ep_attr->type = FI_EP_MSG;
	hints->caps = FI_MSG;
	hints->addr_format = strchr(host, ':') ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
	ok(fi_getinfo(FI_VERSION(1, 9), host, port, flags, hints, &info));
	fi_freeinfo(hints);
	return info;
}

static struct fid_ep *open_endpoint(struct fi_info *info)
{
	struct fid_domain *domain;
	struct fid_ep *endpoint;
	struct fid_cq *cq;

	ok(fi_domain(fabric, info, &domain, NULL));
	ok(fi_cq_open(domain, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_CONTEXT }, &cq, NULL));
	ok(fi_endpoint(domain, info, &endpoint, NULL));
	ok(fi_ep_bind(endpoint, &events->fid, 0));
	ok(fi_ep_bind(endpoint, &cq->fid, FI_SEND | FI_RECV));
	ok(fi_enable(endpoint));
	return endpoint;
}

static struct fi_info *await_event(uint32_t wanted)
{
	struct fi_eq_cm_entry entry;
	uint32_t event;

	check(fi_eq_sread(events, &event, &entry, sizeof(entry), PATIENCE_MS, 0) > 0 &&
		      event == wanted,
	      "the next event is the one that is due");
	return entry.info;
}

static void expect_name(struct fid_pep *listener, const char *host, const char *port)
{
	char its_host[NI_MAXHOST], its_port[NI_MAXSERV];
	struct sockaddr_storage name;
	size_t size = sizeof(name);

	ok(fi_getname(&listener->fid, &name, &size));
	ok(getnameinfo((struct sockaddr *)&name, (socklen_t)size, its_host, sizeof(its_host),
		       its_port, sizeof(its_port), NI_NUMERICHOST | NI_NUMERICSERV));
	printf("listening on %s, port %s\n", its_host, its_port);
	ok(strcmp(its_host, host));
	ok(strcmp(its_port, port));
}

int main(int argc, char **argv)
{
	struct fi_info *passive, *active;
	struct fid_pep *listener;

	check(argc >= 3, "the arguments are a host and a port");
	passive = look_up(argv[1], argv[2], FI_SOURCE);
	ok(fi_fabric(passive->fabric_attr, &fabric, NULL));
	ok(fi_eq_open(fabric, &(struct fi_eq_attr){ .wait_obj = FI_WAIT_UNSPEC }, &events, NULL));
	ok(fi_passive_ep(fabric, passive, &listener, NULL));
	ok(fi_pep_bind(listener, &events->fid, 0));
	ok(fi_listen(listener));
	expect_name(listener, argv[1], argv[2]);
	if (argc > 3)
		return 0;

	/* A program may just as well hand its peer the address that it has looked up. */
	active = look_up(argv[1], argv[2], 0);
	for (int i = 0; i < 2; i++) {
		if (i)
			memcpy(active->dest_addr, passive->src_addr, active->dest_addrlen);
		ok(fi_connect(open_endpoint(active), active->dest_addr, NULL, 0));
		ok(fi_accept(open_endpoint(await_event(FI_CONNREQ)), NULL, 0));
		await_event(FI_CONNECTED);
		await_event(FI_CONNECTED);
	}
	return 0;
}
