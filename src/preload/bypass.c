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
static _Atomic pid_t watched;
static _Atomic bool has_connected, has_listened;

/* The whole run counts, since a rank may have no need of a device that the others use. */
static bool may_have_moved_data(void)
{
	struct rnic_port_counters counters;

	/* Without the counters, all that is known is whether this process has opened the device. */
	if (rnic_query_port_counters(nic.device, &counters))
		return nic.device;
	return counters.sent.data_packets || counters.received.data_packets;
}

/* Debian sets Open MPI up to load neither library, so its ranks pass the device over unseen. */
__attribute__((constructor)) static void watch_open_mpi(void)
{
	const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");

	if (!ranks || strcmp(ranks, "1") == 0)
		return;
	if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"))
		watched = getpid();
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
	watched = getpid();
}

void bypass_note_connect(void)
{
	has_connected = true;
}

void bypass_note_listen(void)
{
	has_listened = true;
}

static bool is_open_mpi_rank(void)
{
	return getenv("OMPI_COMM_WORLD_SIZE");
}

static bool is_mpich_rank(void)
{
	return getenv("MPI_LOCALNRANKS");
}

/*
 * A libfabric server that listens has chosen the device, even if no client comes. But UCX and MPI
 * listen on transports that they never use.
 */
static bool has_chosen_device(void)
{
	return has_connected ||
	       (has_listened && lookers == LIBFABRIC && !is_open_mpi_rank() && !is_mpich_rank());
}

/* An MPI library has the last word on its transports, so a rank is told that library's flags. */
static const char *advice(void)
{
	if (is_open_mpi_rank())
		return lookers != LIBFABRIC
			       ? "give mpirun --mca pml ucx --mca pml_ucx_tls any --mca "
				 "pml_ucx_devices any -x UCX_TLS=rc,self"
			       : "give mpirun --mca pml cm --mca mtl ofi --mca "
				 "mtl_ofi_provider_include verbs";
	if (is_mpich_rank())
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

	if (!watched || watched != getpid() || has_chosen_device() ||
	    rnic_query_settings(NULL, &attr) || !(attr.flags & RNIC_DEVICE_WARNS) ||
	    may_have_moved_data() || rnic_claim_run_notice())
		return;
	/* UCX takes no iWARP device, and libfabric gives one no immediate data. */
	nic_warn("%s passed over %s, so no data went through it. To use it, %s%s. --require-rdma "
		 "makes this an error.",
		 names[lookers], personality()->device_name,
		 has_infiniband_rules() ? "" : "run with --as roce and ", advice());
}
