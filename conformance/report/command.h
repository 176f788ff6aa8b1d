/* SPDX-License-Identifier: BSD-2-Clause */
/* Stored reports, as the command line sees them. */
#ifndef CONFORM_REPORT_COMMAND_H
#define CONFORM_REPORT_COMMAND_H

#include <stdio.h>

struct report_job {
	char **paths; /* ends with NULL */
	const char *baseline, *json, *html;
};

/* Returns the exit status: 0, 1 for bad results or a failed write, or 2 for a wrong file. */
int report_run(const struct report_job *job);
/* Writes the page for the JSON report of one run. Returns NULL, or what is wrong. */
const char *page_of_run(FILE *to, const char *json);

#endif
