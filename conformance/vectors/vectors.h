/* SPDX-License-Identifier: BSD-2-Clause */
/* --vectors: runs each case against the model, and saves what happened for a testbench. */
#ifndef CONFORM_VECTORS_H
#define CONFORM_VECTORS_H

#include "../tester/catalog.h"

/* `setting_names` is NULL, or a list with commas. Returns the exit status. */
int vectors_write(const struct selection *cases, const char *directory, const char *setting_names);

#endif
