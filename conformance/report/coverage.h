/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts the cases by RFC and section. Those that no run had are counted too, as left out. */
#ifndef CONFORM_REPORT_COVERAGE_H
#define CONFORM_REPORT_COVERAGE_H

#include "merge.h"

/* An RFC, or one of its sections. */
struct part {
	struct part *next, *sections;
	unsigned int rfc; /* 0 for the scripts that name none */
	const char *section;
	json_t *cases;
	size_t totals[VERDICTS + 1]; /* the last is for the cases that were left out */
};

/* Returns the list of RFCs. */
struct part *coverage(const struct merged *merged);
/* Returns words such as "RFC 5044". */
const char *rfc_text(unsigned int rfc);
/* Returns the RFC of a case or a finding. */
unsigned int rfc_in(const json_t *item);
/* Says what a section is about, or with "" the whole RFC. For an unknown one it returns "". */
const char *topic_of(unsigned int rfc, const char *section);

#endif
