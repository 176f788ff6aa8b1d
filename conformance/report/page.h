/* SPDX-License-Identifier: BSD-2-Clause */
/* One web page with all the results. It has no script, and refers to no other file. */
#ifndef CONFORM_REPORT_PAGE_H
#define CONFORM_REPORT_PAGE_H

#include <stdio.h>

#include "compare.h"

/* `comparison` may be NULL. */
void page_write(FILE *to, const struct merged *merged, const struct comparison *comparison);

/* These are its parts from other files. */
extern const char page_style[];
/* Shows each case that has this verdict, with its findings, its last steps and its capture. */
void page_evidence(FILE *to, const struct merged *merged, enum verdict verdict);

#endif
