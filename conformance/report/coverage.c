/* SPDX-License-Identifier: BSD-2-Clause */
#include "coverage.h"

#include <string.h>

const char *rfc_text(unsigned int rfc)
{
	return rfc ? text("RFC %u", rfc) : "Scripts";
}

unsigned int rfc_in(const json_t *item)
{
	return (unsigned int)json_integer_value(json_object_get(item, "rfc"));
}

/* RFCs stay in the order in which they come, and the sections of each are sorted. */
static struct part *count_in(struct part **list, const char *section, json_t *a_case)
{
	unsigned int rfc = rfc_in(a_case);

	while (*list && ((*list)->rfc != rfc || strverscmp((*list)->section, section) < 0))
		list = &(*list)->next;
	if (!*list || strcmp((*list)->section, section) != 0) {
		struct part *part = trial_alloc(sizeof(*part));

		*part = (struct part){ *list, NULL, rfc, section, json_array(), { 0 } };
		*list = part;
	}
	json_array_append((*list)->cases, a_case);
	(*list)->totals[verdict_in(a_case)]++;
	return *list;
}

static void count(struct part **rfcs, json_t *a_case)
{
	count_in(&count_in(rfcs, "", a_case)->sections, string_in(a_case, "section"), a_case);
}

struct part *coverage(const struct merged *m)
{
	json_t *others = json_copy(m->by_id), *a_case;
	struct part *rfcs = NULL;
	const char *id;

	FOR_EACH(a_case, m->catalog) {
		json_t *result = json_object_get(m->by_id, string_in(a_case, "id"));

		count(&rfcs, result ? result : a_case);
		json_object_del(others, string_in(a_case, "id"));
	}
	json_object_foreach(others, id, a_case)
		count(&rfcs, a_case);
	return rfcs;
}
