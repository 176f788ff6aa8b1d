/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes one result of several runs. Each case gets the worst verdict of the runs that tested it. */
#ifndef CONFORM_REPORT_MERGE_H
#define CONFORM_REPORT_MERGE_H

#include "runs.h"

struct merged {
	struct runs runs;
	json_t *catalog; /* the tester's own cases, each with only its id, RFC and section */
	json_t *cases;	 /* in the catalog's order, and then those that it lacks */
	json_t *by_id;
	size_t totals[VERDICTS], not_run;
};

struct merged merge(struct runs runs);
/* Returns how many cases were not skipped. */
size_t merged_tested(const struct merged *merged);
/* Returns words such as "pass in run 1, fail in run 2", or NULL if the runs agree. */
const char *merged_disagreement(const json_t *a_case);
/* Returns a warning if the runs were not all made on one kind of device, and otherwise NULL. */
const char *merged_mismatch(const struct merged *merged);
json_t *merged_json(const struct merged *merged);

#endif
