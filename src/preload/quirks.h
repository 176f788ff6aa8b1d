/* SPDX-License-Identifier: BSD-2-Clause */
/* A quirk is a departure from the verbs that one named program or library gets, and no other. */
#ifndef PRELOAD_QUIRKS_H
#define PRELOAD_QUIRKS_H

#include <stdbool.h>

enum quirk {
	/* To rdma_getaddrinfo(), a source of "localhost" with no port is the qp-address. */
	QUIRK_LOCALHOST_IS_QP_ADDRESS,
	/* ibv_dealloc_pd() succeeds though the PD is in use. The PD goes when its context does. */
	QUIRK_BUSY_PD_IS_FREED,
	/* A CQ seems empty once after each receive, and DISCONNECTED takes a while to come. */
	QUIRK_HANGUP_COMES_LATE,
	/* getifaddrs() shows loopback interfaces as ordinary ones, and lists them last. */
	QUIRK_LOOPBACK_IS_ORDINARY,
	/* rdma_getaddrinfo() disguises a source that is 127.0.0.1 or ::1, if it has a port. */
	QUIRK_LOOPBACK_HAS_AN_ALIAS,
	/* No line says that UCX or libfabric has passed the device over. */
	QUIRK_ONLY_LOOKS,
};

/* Returns whether this process's program has @quirk. */
bool program_has_quirk(enum quirk quirk);
/* Returns whether the shared library at @path has @quirk. */
bool library_has_quirk(const char *path, enum quirk quirk);

/* Returns whether the last part of @path starts with @prefix. */
bool file_name_starts_with(const char *path, const char *prefix);

#endif
