/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looks into stored reports. They stay as JSON values, so that fields which this version does not
 * know are passed on. Those values are in the trial's memory, and nothing needs freeing.
 */
#ifndef CONFORM_REPORT_FIELDS_H
#define CONFORM_REPORT_FIELDS_H

#include <jansson.h>

#include "../tester/report.h"

/* `item` is a variable of the caller's. Within the loop, `item`_at is its index. */
#define FOR_EACH(item, array) \
	for (size_t item##_at = 0; ((item) = json_array_get(array, item##_at)); item##_at++)

/* Returns an object's string, or "" if it has none of that name. */
const char *string_in(const json_t *object, const char *name);
/* Returns an object's array of that name, which it adds if there is none. */
json_t *array_in(json_t *object, const char *name);
json_t *findings_in(const json_t *a_case);
/* Returns VERDICTS if there is no case. */
enum verdict verdict_in(const json_t *a_case);
/* Returns which run a merged case or finding comes from. */
size_t run_index(const json_t *item);
bool is_known(const json_t *finding);
/* Returns whether the list has a finding of the same check, whose level is at least as grave. */
bool findings_cover(const json_t *findings, const json_t *finding);

/* Adds a string to an array that lacks it. An empty one is left out. */
void add_distinct(json_t *strings, const char *string);
bool has_value(const json_t *array, const json_t *value);
bool has_string(const json_t *strings, const char *string);
const char *joined(const json_t *strings, const char *separator);

/* Returns the distinct values of a field in these runs, with commas between them. */
const char *runs_field(const json_t *runs, const char *name);
/* Returns the date of the latest of the runs, or "". */
const char *runs_date(const json_t *runs);
/* Turns "2026-03-01T09:30:00Z" into "2026-03-01 09:30 UTC". */
const char *date_text(const char *date);
/* Returns words such as "build 7, cxgb4_0, firmware 1.27". */
const char *runs_subject(const json_t *runs);
/* Returns a run's flags, such as "--role initiator". `except` names some, each between blanks. */
json_t *run_flags(const json_t *run, const char *except);

#endif
