/* SPDX-License-Identifier: BSD-2-Clause */
/* Scripts and random traffic, as the command line sees them. Both add cases to the catalog. */
#ifndef CONFORM_SCRIPT_SCRIPTS_H
#define CONFORM_SCRIPT_SCRIPTS_H

#include "../tester/runner.h"

enum {
	RANDOM_MAX_QPS = 60,
	RANDOM_MAX_OPERATIONS = 100000000
};

/*
 * Adds a script, or each *.script in a directory. If any has a mistake, this says so on stderr and
 * returns false.
 */
bool scripts_add(const char *path);

/* Adds rounds of random traffic, and has the job shrink one that fails. */
void random_add(struct conform_job *job, uint64_t seed, size_t operations, unsigned int qps);

#endif
