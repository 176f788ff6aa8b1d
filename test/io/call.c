/* SPDX-License-Identifier: BSD-2-Clause */
/* The bounds of a call, within which signals wait. */
#include "os/call.h"

#include <signal.h>

#include "support/work.h"

static bool is_blocked(int number)
{
	sigset_t mask;

	ok(pthread_sigmask(SIG_BLOCK, NULL, &mask));
	return sigismember(&mask, number);
}

/* In a build with -fexceptions, a thread that is cancelled in its sleep does this as it unwinds. */
TEST(ending_a_call_that_was_left_does_not_upset_the_next)
{
	os_call_end();
	os_call_begin(true);
	expect_eq(is_blocked(SIGUSR1), true);
	os_call_end();
	expect_eq(is_blocked(SIGUSR1), false);
}
