/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints the results for people as they come, and writes them for programs at the end. */
#ifndef CONFORM_REPORT_H
#define CONFORM_REPORT_H

#include <stdio.h>

#include "known.h"

enum {
	JSON_FORMAT = 1
};

struct results {
	struct selection cases;
	char *device, *greeting; /* NULL without an agent */
	size_t totals[VERDICTS];
	size_t not_run;	       /* how many of the skipped cases were never started */
	const char *cut_short; /* why the run ended early, if it did */
};

/* A list of these ends with one that has no name. */
struct fact {
	const char *name, *value;
	bool is_text; /* otherwise the value is a number, or "true" */
};

/* When a run was made, and with what. */
struct provenance {
	const char *date, *tester;
	const char *label, *firmware; /* either may be NULL */
	const struct fact *agent, *options;
};

const char *level_text(enum level level);
const char *verdict_word(enum verdict verdict);
/* Turns "5044/4.1" into "RFC 5044 section 4.1". */
const char *section_text(const char *section);

void report_list(const struct selection *cases);
void report_list_checks(void);
void report_begin(const struct results *results, size_t index);
void report_outcome(const struct outcome *outcome);
void report_findings(FILE *to, const struct outcome *outcome, const char *indent);
void report_summary(const struct results *results, const struct known *known);

/* Writes `before`, and then `value` as a JSON string, or null. */
void report_json_string(FILE *to, const char *before, const char *value);
void report_json(FILE *to, const struct results *results, const struct provenance *about);
void report_junit(FILE *to, const struct results *results, const struct provenance *about);

#endif
