/* SPDX-License-Identifier: BSD-2-Clause */
#include "verbs/call.h"

#include "os/call.h"
#include "os/guard.h"

int rnic_begin_call(uint32_t flags)
{
	if (flags & ~(uint32_t)RNIC_CALL_BLOCK_SIGNALS)
		return fail(-EINVAL, "unknown call flags in 0x%x", flags);
	REFUSE_REENTRY();
	os_call_begin(flags & RNIC_CALL_BLOCK_SIGNALS);
	return 0;
}

void rnic_end_call(void)
{
	os_call_end();
}

bool rnic_filter_signal(int signal, void *info, void *context)
{
	os_guard_catch(signal, info, context);
	return os_call_postpone_signal(signal, info, context);
}

void rnic_note_faults_blocked(void)
{
	os_guard_note_mask();
}

void rnic_forward_faults(void)
{
	os_guard_leave_to_program();
}
