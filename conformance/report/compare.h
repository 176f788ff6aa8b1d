/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Says how two results differ, case by case. It goes by the checks that did not hold and not by the
 * verdicts, so a deviation that has only been declared known does not count as mended.
 */
#ifndef CONFORM_REPORT_COMPARE_H
#define CONFORM_REPORT_COMPARE_H

#include "merge.h"

enum change {
	WORSE,
	NOW_SKIPPED,
	NEWLY_TESTED,
	BETTER,
	LEFT_OUT,
	UNCHANGED,
	CHANGES
};

struct comparison {
	const struct merged *before, *after;
	json_t *cases[CHANGES]; /* each has its id, both verdicts, and the checks that differ */
	bool regressed;
};

struct comparison compare(const struct merged *before, const struct merged *after);
/* Returns words such as "now skipped". */
const char *change_text(enum change change);
/* Returns words such as "pass to fail; new: fpdu.pad" for one of the comparison's cases. */
const char *change_details(const struct comparison *comparison, const json_t *a_case);
/* Returns whether a case deserves a line of its own, and not only a place in a count. */
bool change_stands_out(enum change change, const json_t *a_case);
/* Returns sentences on what else than the device may have made a difference. */
json_t *comparison_caveats(const struct comparison *comparison);
/* Returns the counts, such as "1 worse, 0 now skipped, ...". */
const char *comparison_totals(const struct comparison *comparison);
json_t *comparison_json(const struct comparison *comparison);

#endif
