/* SPDX-License-Identifier: BSD-2-Clause */
/* All the cases, in the order of the RFCs, and choosing among them. */
#ifndef CONFORM_CATALOG_H
#define CONFORM_CATALOG_H

#include "trial.h"

struct selection {
	struct outcome *outcomes; /* with only `test` and `id` set */
	size_t count;
};

/*
 * Selects the cases that match `patterns` and not `except`. `patterns` is NULL for all, or a list
 * with commas. Each item is an RFC ("5044"), a section with its subsections ("5044/7"), a glob over
 * the whole id, or a part of a name ("marker"). `except` is NULL or another such list. Returns
 * NULL, or a pointer to an item that matches nothing.
 */
const char *catalog_select(const char *patterns, const char *except, struct selection *selection);
/*
 * Adds a user's script, whose id is "script/NAME" whatever its section. Scripts follow the built-in
 * cases, in the order in which they were added.
 */
void catalog_add(const struct test_case *script);
bool is_script(const struct outcome *outcome);
void selection_free(struct selection *selection);

#endif
