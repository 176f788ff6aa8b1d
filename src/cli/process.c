/* SPDX-License-Identifier: BSD-2-Clause */
#include "cli/process.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t stopping;

uint64_t process_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void on_stop(int signal_number)
{
	stopping = true;
	/* If the signal came between a test of the flag and a wait, the alarm ends that wait. */
	alarm(1);
}

void process_catch_stop(void)
{
	struct sigaction action = { .sa_handler = on_stop };

	sigaction(SIGALRM, &action, NULL);
	/* A second signal kills the process, for a user who will not wait for an orderly close. */
	action.sa_flags = SA_RESETHAND;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

bool process_stopping(void)
{
	return stopping;
}
