/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The steps of a vector: what is done to the device, each followed by all that it then does.
 * docs/conformance-vectors.md describes them. Stored testbenches hold the codes and the order of
 * the fields, so neither may change.
 */
#ifndef CONFORM_STEPS_H
#define CONFORM_STEPS_H

#include "../tester/trial.h"

enum step_code {
	STEP_END,
	STEP_OPEN,
	STEP_INPUT,
	STEP_INPUT_END,
	STEP_WAIT,

	STEP_STORE = 0x10,
	STEP_REGISTER,
	STEP_DEREGISTER,
	STEP_WINDOW,
	STEP_CONNECT,
	STEP_ACCEPT,
	STEP_REJECT,
	STEP_DISCONNECT,
	STEP_RECEIVE,
	STEP_POST,
	STEP_ARM,

	STEP_OUTPUT = 0x20,
	STEP_OUTPUT_END,
	STEP_ALLOWED_CAUSE,
	STEP_EVENT,
	STEP_COMPLETION,
	STEP_NOTIFICATION,
	STEP_MEMORY,

	STEP_FULL_OPERATION = 0x30,
	STEP_ULPDU,
	STEP_MPA_ERROR,
	STEP_CODES
};

/* The files that hold the steps' bytes. */
enum step_file {
	NO_FILE,
	INPUT_FILE,
	OUTPUT_FILE,
	ULPDU_FILE,
	DATA_FILE,
	STEP_FILES
};

enum {
	STEP_FIELDS = 11
};

struct step_kind {
	const char *name;
	enum step_file file;
	const char *fields[STEP_FIELDS];
};

extern const struct step_kind step_kinds[STEP_CODES];

struct step {
	struct step *next;
	enum step_code code;
	unsigned int connection; /* from 1, or 0 for none */
	bool seen;		 /* the case has looked at this result */
	uint64_t values[STEP_FIELDS];
	const uint8_t *data;
	size_t len;
	const char *note;
};

/* Adds a step to the trial's list. Its values follow, in the order of its kind's fields. */
#define STEP(code, connection, ...) \
	step_add(code, connection, (const uint64_t[STEP_FIELDS]){ __VA_ARGS__ })
struct step *step_add(enum step_code code, unsigned int connection, const uint64_t *values);
/* Gives the step a copy of these bytes. */
struct step *step_with(struct step *step, const uint8_t *bytes, size_t len);
uint64_t step_value(const struct step *step, const char *field);

struct step *steps_of_trial(void);
void steps_forget(void);

#endif
