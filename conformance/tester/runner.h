/* SPDX-License-Identifier: BSD-2-Clause */
/* The tester, as the command line sees it. */
#ifndef CONFORM_RUNNER_H
#define CONFORM_RUNNER_H

#include "report.h"

struct conform_job {
	struct trial_settings settings;
	const char *only, *except, *known, *json, *junit, *pcap_dir;
	const char *recover; /* a shell command that restarts a lost device */
	bool list, all_pcaps;
	const char *vectors, *model;
	const char *html, *label, *version;
	const struct fact *options;
	/* Writes the page for a JSON report. It returns NULL, or what is wrong. */
	const char *(*write_page)(FILE *to, const char *json);
	/* If this is set, it follows each case that has run. It may call conform_retry(). */
	void (*examine)(const struct outcome *outcome, bool device_alive);
};

/* Returns the exit status: 0, 1 for any failure, or 2 for a wrong pattern or file of deviations. */
int conform_run(const struct conform_job *job);
/* Runs a case that is in no report. Returns false if the run cannot go on. */
bool conform_retry(const struct conform_job *job, struct outcome *outcome);

#endif
