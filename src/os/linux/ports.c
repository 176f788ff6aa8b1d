/* SPDX-License-Identifier: BSD-2-Clause */
/* All devices share this state. It needs no lock, since a lost race only forgets a port. */
#include "os/linux/ports.h"

#include <stdatomic.h>
#include <unistd.h>

#include "os/clock.h"

/* So many ports wait before the oldest is used again. */
#define ENOUGH 256
#define RING_SIZE (4 * ENOUGH)
/* TIME-WAIT lasts a minute, after which the port may be another process's. */
#define SAFE_SECONDS 50

/* A forked child must leave its parent's ports alone, so each entry says whose it is. */
struct waiting {
	_Atomic uint16_t port;
	_Atomic pid_t process;
	_Atomic uint32_t since;
};

static atomic_bool is_any[UINT16_MAX + 1];
static struct waiting ring[RING_SIZE];
static atomic_uint added, taken;

static uint32_t seconds_now(void)
{
	return (uint32_t)(os_now() / OS_SECOND);
}

void ports_note_bound(uint16_t port, bool was_any)
{
	is_any[port] = was_any;
}

void ports_note_waiting(uint16_t port)
{
	struct waiting *entry;

	if (!atomic_exchange(&is_any[port], false))
		return;
	entry = &ring[added++ % RING_SIZE];
	entry->port = 0;
	entry->process = getpid();
	entry->since = seconds_now();
	entry->port = port;
}

uint16_t ports_take_waiting(void)
{
	while ((int)(added - taken) > ENOUGH) {
		struct waiting *entry = &ring[taken++ % RING_SIZE];
		uint16_t port = atomic_exchange(&entry->port, 0);

		if (port && entry->process == getpid() &&
		    seconds_now() - entry->since < SAFE_SECONDS)
			return port;
	}
	return 0;
}
