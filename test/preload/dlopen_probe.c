/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the device as NCCL does: it links neither library, and uses dlopen() and dlvsym(). */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>

static void *must(void *result, const char *what)
{
	if (!result) {
		fprintf(stderr, "no %s\n", what);
		exit(1);
	}
	return result;
}

static void *load(const char *name)
{
	return must(dlopen(name, RTLD_NOW), name);
}

#define FIND(library, name, version) \
	((__typeof__(&(name)))must(dlvsym(library, #name, version), #name))

int main(void)
{
	void *verbs = load("libibverbs.so.1"), *cm = load("librdmacm.so");
	struct ibv_device **devices = FIND(verbs, ibv_get_device_list, "IBVERBS_1.1")(NULL);
	struct ibv_context **contexts = FIND(cm, rdma_get_devices, "RDMACM_1.0")(NULL);
	struct ibv_context *context;

	must(devices, "device list");
	must(contexts, "context list");
	context = FIND(verbs, ibv_open_device, "IBVERBS_1.1")(must(devices[0], "device"));
	must(FIND(verbs, ibv_alloc_pd, "IBVERBS_1.1")(must(context, "context")), "PD");
	/* This one comes from the system's library. */
	must((void *)FIND(verbs, ibv_wc_status_str, "IBVERBS_1.1")(IBV_WC_SUCCESS), "text");
	/* This is found only if the hook leaves our RUNPATH in force. */
	load("librunpath-probe.so");
	printf("%s through libibverbs, %s through librdmacm\n", context->device->name,
	       contexts[0]->device->name);
	return dlclose(verbs) || dlclose(cm);
}
