/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/bypass.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/loader.h"
#include "preload/nic.h"
#include "preload/personality.h"
#include "preload/quirks.h"

enum looker {
	UCX = 1 << 0,
	LIBFABRIC = 1 << 1,
};

static _Atomic unsigned int lookers;
/* This is the process that is watched, if any. A forked child is not. */
static _Atomic pid_t process;
static _Atomic uint64_t packets_before;
static _Atomic bool is_used;

/* The whole run counts, since a rank may have no need of a device that the others use. */
static uint64_t data_packets(void)
{
	struct rnic_port_counters counters;

	if (rnic_query_port_counters(nic.device, &counters))
		return 0;
	return counters.sent.data_packets + counters.received.data_packets;
}

static void start_watching(void)
{
	BEGIN_CALL();
	nic_lock();
	if (process != getpid()) {
		packets_before = data_packets();
		process = getpid();
	}
	nic_unlock();
}

/* Debian sets Open MPI up to load neither library, so its ranks pass the device over unseen. */
__attribute__((constructor)) static void watch_open_mpi(void)
{
	const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");

	if (!ranks || strcmp(ranks, "1") == 0)
		return;
	if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"))
		start_watching();
	else
		dlerror();
}

void bypass_note_look(const void *caller)
{
	const char *library = file_that_holds(caller);
	unsigned int looker = 0;

	if (file_name_starts_with(library, "libuct"))
		looker = UCX;
	if (file_name_starts_with(library, "libfabric") ||
	    file_name_starts_with(library, "libverbs-fi"))
		looker = LIBFABRIC;
	if (!looker || program_has_quirk(QUIRK_ONLY_LOOKS))
		return;
	lookers |= looker;
	start_watching();
}

void bypass_note_use(void)
{
	is_used = true;
}

/* An MPI library has the last word on its transports, and its launcher leaves these variables. */
static const char *choice(void)
{
	if (getenv("OMPI_COMM_WORLD_SIZE"))
		return lookers != LIBFABRIC
			       ? "give mpirun --mca pml ucx --mca pml_ucx_tls any --mca "
				 "pml_ucx_devices any -x UCX_TLS=rc,self"
			       : "give mpirun --mca pml cm --mca mtl ofi --mca "
				 "mtl_ofi_provider_include verbs";
	if (getenv("MPI_LOCALNRANKS"))
		return lookers & UCX ? "set MPIR_CVAR_NOLOCAL=1 UCX_TLS=rc,self"
				     : "set MPIR_CVAR_NOLOCAL=1 FI_PROVIDER=verbs";
	return lookers & UCX ? "set UCX_TLS=rc,self"
			     : "choose the provider verbs (FI_PROVIDER=verbs)";
}

__attribute__((destructor)) static void warn_if_passed_over(void)
{
	static const char *const names[] = {
		[0] = "Open MPI",
		[UCX] = "UCX",
		[LIBFABRIC] = "libfabric",
		[UCX | LIBFABRIC] = "UCX and libfabric",
	};
	struct rnic_device_attr attr;

	if (!process || process != getpid() || is_used || rnic_query_settings(NULL, &attr) ||
	    !(attr.flags & RNIC_DEVICE_WARNS) || data_packets() != packets_before ||
	    rnic_claim_run_notice())
		return;
	/* UCX takes no iWARP device, and libfabric gives one no immediate data. */
	nic_warn("%s passed over %s, so no data went through it. To use it, %s%s. --require-rdma "
		 "makes this an error.",
		 names[lookers], personality()->device_name,
		 has_infiniband_rules() ? "" : "run with --as roce and ", choice());
}
