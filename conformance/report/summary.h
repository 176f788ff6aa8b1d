/* SPDX-License-Identifier: BSD-2-Clause */
/* What softrnic report prints. */
#ifndef CONFORM_REPORT_SUMMARY_H
#define CONFORM_REPORT_SUMMARY_H

#include "compare.h"

void summarize_merge(const struct merged *merged);
void summarize_comparison(const struct comparison *comparison);

#endif
