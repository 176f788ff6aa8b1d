/* SPDX-License-Identifier: BSD-2-Clause */
#include "steps.h"

#include <stdlib.h>
#include <string.h>

const struct step_kind step_kinds[STEP_CODES] = {
	[STEP_END] = { "end", NO_FILE, { NULL } },
	[STEP_OPEN] = { "open", NO_FILE, { "initiator", "mss", "window" } },
	[STEP_INPUT] = { "input", INPUT_FILE, { NULL } },
	[STEP_INPUT_END] = { "input-end", NO_FILE, { "reset" } },
	[STEP_WAIT] = { "wait", NO_FILE, { "ms" } },

	[STEP_STORE] = { "store", DATA_FILE, { "offset" } },
	[STEP_REGISTER] = { "register",
			    NO_FILE,
			    { "stag", "offset", "size", "to", "rights", "pd" } },
	[STEP_DEREGISTER] = { "deregister", NO_FILE, { "stag" } },
	[STEP_WINDOW] = { "window", NO_FILE, { "stag", "pd" } },
	[STEP_CONNECT] = { "connect", DATA_FILE, { "ird", "ord", "pd" } },
	[STEP_ACCEPT] = { "accept", DATA_FILE, { "ird", "ord", "pd" } },
	[STEP_REJECT] = { "reject", DATA_FILE, { NULL } },
	[STEP_DISCONNECT] = { "disconnect", NO_FILE, { NULL } },
	[STEP_RECEIVE] = { "receive", NO_FILE, { "id", "lkey", "offset", "size" } },
	[STEP_POST] = { "post",
			NO_FILE,
			{ "id", "lkey", "offset", "size", "op", "flags", "stag", "to", "operand",
			  "swap", "rights" } },
	[STEP_ARM] = { "arm", NO_FILE, { NULL } },

	[STEP_OUTPUT] = { "output", OUTPUT_FILE, { NULL } },
	[STEP_OUTPUT_END] = { "output-end", NO_FILE, { NULL } },
	[STEP_ALLOWED_CAUSE] = { "allowed-cause", NO_FILE, { "cause" } },
	[STEP_EVENT] = { "event", DATA_FILE, { "event", "ird", "ord" } },
	[STEP_COMPLETION] = { "completion",
			      NO_FILE,
			      { "id", "receive", "failed", "size", "with", "value" } },
	[STEP_NOTIFICATION] = { "notification", NO_FILE, { NULL } },
	[STEP_MEMORY] = { "memory", DATA_FILE, { "offset" } },

	[STEP_FULL_OPERATION] = { "full-operation",
				  NO_FILE,
				  { "skip", "crc", "markers_in", "markers_out" } },
	[STEP_ULPDU] = { "ulpdu", ULPDU_FILE, { NULL } },
	[STEP_MPA_ERROR] = { "mpa-error", NO_FILE, { "error" } },
};

static struct step *steps, **steps_end = &steps;

struct step *step_add(enum step_code code, unsigned int connection, const uint64_t *values)
{
	struct step *step = trial_alloc(sizeof(*step));

	step->code = code;
	step->connection = connection;
	memcpy(step->values, values, sizeof(step->values));
	*steps_end = step;
	steps_end = &step->next;
	return step;
}

struct step *step_with(struct step *step, const uint8_t *bytes, size_t len)
{
	step->data = len ? memcpy(trial_alloc(len), bytes, len) : NULL;
	step->len = len;
	return step;
}

uint64_t step_value(const struct step *step, const char *field)
{
	const char *const *fields = step_kinds[step->code].fields;

	for (size_t i = 0; i < STEP_FIELDS && fields[i]; i++)
		if (!strcmp(fields[i], field))
			return step->values[i];
	abort();
}

struct step *steps_of_trial(void)
{
	return steps;
}

void steps_forget(void)
{
	steps = NULL;
	steps_end = &steps;
}
