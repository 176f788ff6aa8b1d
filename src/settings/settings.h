/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings' values. settings.c has the table that names, describes and checks them. */
#ifndef SETTINGS_SETTINGS_H
#define SETTINGS_SETTINGS_H

#include <softrnic/settings.h>

#include "os/file.h"
#include "settings/fault_spec.h"

#define SETTING_FOREVER UINT32_MAX
#define MAX_THREADS 16

/* These are in the order of the words of the "io" setting. */
enum io_choice {
	IO_CHOICE_AUTO,
	IO_CHOICE_URING,
	IO_CHOICE_EPOLL,
};

/* These are in the order of the words of the "as" setting. */
enum hardware_kind {
	AS_IWARP,
	AS_ROCE,
};

/* These are in the order of the words of the "transport" setting. */
enum transport_choice {
	TRANSPORT_TCP,
	TRANSPORT_SHM,
};

/* Each id has a copy of these. Times are in milliseconds. */
struct connection_settings {
	uint32_t mpa_rev;
	uint32_t rtr; /* enum rnic_rtr */
	uint32_t max_ulpdu;
	uint32_t recv_wait;
	uint32_t first_fpdu_delay;
	uint32_t send_first;
	uint32_t startup_timeout;
	uint32_t connect_retry;
	uint32_t port_mapper_wait;
	uint32_t linger;
	uint32_t peer_timeout;
	uint32_t max_pending;
	uint32_t tos;
	uint32_t transport; /* enum transport_choice */
	bool markers;
	bool no_crc;
	bool align;
	bool acked;
	bool ipv6_only;
	bool no_loopback_reno;
	bool no_port_mapper;
	bool leave_tcp_port;
	/* The "patient" setting turns these on, each unless the limit that it lifts was given. */
	bool patient_startup, patient_close, patient_window;
	bool quick_close; /* No flag sets this. See io_pipe_set_quick_close(). */
};

struct rnic_settings {
	struct connection_settings connection;
	uint32_t io; /* enum io_choice */
	uint32_t as; /* enum hardware_kind */
	uint32_t max_qp_wr, max_sge, max_inline, max_cqe, max_ird, max_ord;
	uint32_t max_held;
	uint32_t threads; /* 0 for "auto" */
	uint64_t chosen;  /* a bit for each setting that a variable or the program has set */
	bool no_rfc7306;
	bool strict;
	bool no_warnings;
	bool no_stat;
	bool guard_memory;
	bool verbose;
	bool patient;
	bool high_descriptors;
	struct fault_plan faults;
	char trace[OS_PATH_MAX];
	char qp_address[OS_PATH_MAX];
};

/* Fills @settings with the defaults, and then with what the variables say. */
int settings_init(struct rnic_settings *settings);
/* Returns the settings that a device's new ids start with. */
struct connection_settings settings_for_connections(const struct rnic_settings *settings);
int settings_set_for_connection(struct connection_settings *settings, const char *name,
				const char *value);

/* Returns the limit on each step of connecting that waits for a program, not just for its host. */
static inline uint32_t settings_answer_timeout(const struct connection_settings *settings)
{
	return settings->patient_startup ? SETTING_FOREVER : settings->startup_timeout;
}

#endif
