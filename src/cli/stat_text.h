/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints a device's report for a person: first what is stuck, and then the objects. */
#ifndef CLI_STAT_TEXT_H
#define CLI_STAT_TEXT_H

#include <stdbool.h>

/* @report has passed json_is_plain(). Unless @all is set, long lists are cut and summed up. */
void stat_print_report(const char *report, bool all);

#endif
