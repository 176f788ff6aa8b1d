/* SPDX-License-Identifier: BSD-2-Clause */
/* The files into which a run's results go. If a call returns false, it has said why on stderr. */
#ifndef CONFORM_REPORT_FILES_H
#define CONFORM_REPORT_FILES_H

#include "report.h"
#include "runner.h"

/* The files are opened before the first case, so that a wrong path does not cost a whole run. */
bool report_files_open(const struct conform_job *job);
/* Writes the results, and closes the files. */
bool report_files_write(const struct conform_job *job, const struct results *results);

/* Returns whether both are open, and are one regular file. */
bool same_file(FILE *one, FILE *other);

#endif
