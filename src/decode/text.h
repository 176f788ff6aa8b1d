/* SPDX-License-Identifier: BSD-2-Clause */
/* The output for people. */
#ifndef DECODE_TEXT_H
#define DECODE_TEXT_H

#include <stdio.h>

#include "decode/report.h"

void text_write_record(FILE *out, const struct record *record, bool with_fields);
void text_write_summary(FILE *out, const struct report *report);

/* Formats a time in seconds: to the nanosecond if @precise, and otherwise to the microsecond. */
#define TIME_TEXT_MAX 32
const char *format_time(char text[TIME_TEXT_MAX], int64_t nanoseconds, bool precise);

#endif
