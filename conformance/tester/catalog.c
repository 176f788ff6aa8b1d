/* SPDX-License-Identifier: BSD-2-Clause */
#include "catalog.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The linker sets these around what CASE() puts in that section. */
extern const struct test_case *__start_conform_cases[], *__stop_conform_cases[];

static const struct test_case **scripts;
static size_t script_count;

/* The RFCs are listed from the bottom of the stack up. */
static const char rfc_order[] = "5044 6581 5041 5040 7306";

static int compare_outcomes(const void *left, const void *right)
{
	const struct test_case *a = ((const struct outcome *)left)->test;
	const struct test_case *b = ((const struct outcome *)right)->test;
	const char *rfc_a = memmem(rfc_order, sizeof(rfc_order), a->section, 4);
	const char *rfc_b = memmem(rfc_order, sizeof(rfc_order), b->section, 4);
	int by_section = strverscmp(a->section, b->section);

	if (rfc_a != rfc_b)
		return rfc_a < rfc_b ? -1 : 1;
	return by_section ? by_section : a->line - b->line;
}

bool is_script(const struct outcome *o)
{
	return !isdigit((unsigned char)*o->id);
}

static bool matches(const char *pattern, const struct outcome *o)
{
	size_t len = strlen(pattern);

	if (strpbrk(pattern, "*?["))
		return !fnmatch(pattern, o->id, 0);
	/* A script's name may begin with a digit, and its id begins with no RFC. */
	if (strchr(pattern, '/') || (isdigit((unsigned char)*pattern) && !is_script(o)))
		return !strncmp(pattern, o->id, len) &&
		       (strchr("/.", o->id[len]) || pattern[len - 1] == '/');
	return len && strstr(o->test->name, pattern);
}

/* Sets `chosen` to `value` for the cases that the patterns match. */
static const char *choose(const char *patterns, const struct selection *all, bool *chosen,
			  bool value)
{
	for (const char *at = patterns;; at += strcspn(at, ",") + 1) {
		const char *pattern = text("%.*s", (int)strcspn(at, ","), at);
		bool any = false;

		for (size_t i = 0; i < all->count; i++) {
			if (matches(pattern, &all->outcomes[i])) {
				chosen[i] = value;
				any = true;
			}
		}
		if (!any)
			return at;
		if (!strchr(at, ','))
			return NULL;
	}
}

void catalog_add(const struct test_case *script)
{
	scripts = or_exit(reallocarray(scripts, script_count + 1, sizeof(void *)));
	scripts[script_count++] = script;
}

const char *catalog_select(const char *patterns, const char *except, struct selection *s)
{
	size_t built_in = (size_t)(__stop_conform_cases - __start_conform_cases);
	size_t all = built_in + script_count;
	bool *chosen = trial_alloc(all);
	const char *unmatched;

	*s = (struct selection){ or_exit(calloc(all, sizeof(*s->outcomes))), all };
	for (size_t i = 0; i < all; i++) {
		const struct test_case *test =
			i < built_in ? __start_conform_cases[i] : scripts[i - built_in];
		const char *prefix = i < built_in ? test->section : SCRIPT_SECTION;

		s->outcomes[i].test = test;
		s->outcomes[i].id = or_exit(strdup(text("%s/%s", prefix, test->name)));
	}
	qsort(s->outcomes, built_in, sizeof(*s->outcomes), compare_outcomes);
	unmatched = choose(patterns ? patterns : "*", s, chosen, true);
	if (!unmatched && except)
		unmatched = choose(except, s, chosen, false);
	s->count = 0;
	for (size_t i = 0; i < all; i++) {
		if (chosen[i])
			s->outcomes[s->count++] = s->outcomes[i];
		else
			outcome_free(&s->outcomes[i]);
	}
	return unmatched;
}

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		outcome_free(&selection->outcomes[i]);
	free(selection->outcomes);
}
