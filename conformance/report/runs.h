/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and checks stored reports, and keeps one for each run of the tester. */
#ifndef CONFORM_REPORT_RUNS_H
#define CONFORM_REPORT_RUNS_H

#include "fields.h"

struct runs {
	json_t *list;
	json_t *folders; /* the folders that the reports came from, where captures may be too */
};

struct runs runs_new(void);
/* These add a report's runs, unless they are there already. They return NULL, or what is wrong. */
const char *runs_parse(struct runs *runs, const char *json);
const char *runs_load(struct runs *runs, const char *path); /* a file or a directory */
/* Returns whether the file is the report of one run or, if `merged_too`, any report. */
bool holds_a_report(const char *path, bool merged_too);

#endif
