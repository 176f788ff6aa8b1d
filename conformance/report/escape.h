/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Printing for text that came from a device or a file. A format may hold only %s and %zu, and every
 * string is escaped, so a caller cannot forget one.
 */
#ifndef CONFORM_REPORT_ESCAPE_H
#define CONFORM_REPORT_ESCAPE_H

#include <stdio.h>

#include "../tester/trial.h"

/* A string is safe in an element, and in an attribute between double quotes. */
FORMATS(2) void html(FILE *to, const char *format, ...);
/* A string cannot control a terminal. */
FORMATS(2) void plain(FILE *to, const char *format, ...);

#endif
