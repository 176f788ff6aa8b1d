/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the steps of the trial that has just run as JSON, as hex for $readmemh, and as pcap. */
#ifndef CONFORM_VECTOR_FILES_H
#define CONFORM_VECTOR_FILES_H

#include <stdio.h>

#include "../tester/trial.h"

enum {
	VECTOR_FORMAT = 1
};

/* These are the names of the bits of enum model_setting. */
extern const char *const model_setting_names[];

/* These return NULL or false after they have printed what is wrong. */
bool vector_save(const struct outcome *outcome, const char *directory);
bool vector_make_directory(const char *path);
FILE *vector_create(const char *path);
bool vector_close(FILE *file, const char *path);

#endif
