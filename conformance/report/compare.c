/* SPDX-License-Identifier: BSD-2-Clause */
#include "compare.h"

#include <string.h>

static const struct {
	const char *key, *words;
} names[] = {
	[WORSE] = { "worse", "worse" },
	[NOW_SKIPPED] = { "now_skipped", "now skipped" },
	[NEWLY_TESTED] = { "newly_tested", "newly tested" },
	[BETTER] = { "better", "better" },
	[LEFT_OUT] = { "left_out", "left out" },
	[UNCHANGED] = { "unchanged", "unchanged" },
};

const char *change_text(enum change change)
{
	return names[change].words;
}

static bool was_tested(const json_t *a_case)
{
	return a_case && verdict_in(a_case) != SKIPPED;
}

/* Returns the checks that did not hold in one case, and held in the other. */
static json_t *checks_only_in(const json_t *a_case, const json_t *other)
{
	json_t *checks = json_array(), *finding;

	FOR_EACH(finding, findings_in(a_case))
		if (!findings_cover(findings_in(other), finding))
			add_distinct(checks, string_in(finding, "check"));
	return checks;
}

static bool has_news(const json_t *after, const json_t *before)
{
	json_t *finding;

	FOR_EACH(finding, findings_in(after))
		if (!is_known(finding) && !findings_cover(findings_in(before), finding))
			return true;
	return false;
}

static void compare_case(struct comparison *c, const char *id)
{
	const json_t *before = json_object_get(c->before->by_id, id);
	const json_t *after = json_object_get(c->after->by_id, id);
	json_t *new = checks_only_in(after, before);
	json_t *gone = was_tested(after) ? checks_only_in(before, after) : json_array();
	enum change change;

	if (!was_tested(before) && !was_tested(after))
		return;
	if (!was_tested(before))
		change = NEWLY_TESTED;
	else if (!was_tested(after))
		change = after ? NOW_SKIPPED : LEFT_OUT;
	else if (json_array_size(new))
		change = WORSE;
	else
		change = json_array_size(gone) ? BETTER : UNCHANGED;
	c->regressed |= change == NOW_SKIPPED || (change == WORSE && has_news(after, before)) ||
			(change == NEWLY_TESTED && verdict_in(after) == FAILED);
	json_array_append(c->cases[change],
			  json_pack("{ss sO? sO? sO sO}", "id", id, "before",
				    json_object_get(before, "verdict"), "after",
				    json_object_get(after, "verdict"), "new", new, "gone", gone));
}

static size_t cases_in_common(const struct comparison *c)
{
	return json_array_size(c->cases[WORSE]) + json_array_size(c->cases[BETTER]) +
	       json_array_size(c->cases[UNCHANGED]);
}

struct comparison compare(const struct merged *before, const struct merged *after)
{
	struct comparison c = { .before = before, .after = after };
	const json_t *a_case;

	for (size_t i = 0; i < CHANGES; i++)
		c.cases[i] = json_array();
	FOR_EACH(a_case, after->cases)
		compare_case(&c, string_in(a_case, "id"));
	FOR_EACH(a_case, before->cases)
		if (!json_object_get(after->by_id, string_in(a_case, "id")))
			compare_case(&c, string_in(a_case, "id"));
	/* A comparison of nothing must not pass for a good one. */
	c.regressed |= !cases_in_common(&c);
	return c;
}

const char *change_details(const struct comparison *c, const json_t *a_case)
{
	const json_t *now = json_object_get(c->after->by_id, string_in(a_case, "id"));
	const char *before = string_in(a_case, "before"), *after = string_in(a_case, "after");
	const char *new = joined(json_object_get(a_case, "new"), ", ");
	const char *gone = joined(json_object_get(a_case, "gone"), ", ");
	json_t *parts = json_array();

	add_distinct(parts, *before ? text("%s to %s", before, after) : after);
	add_distinct(parts, *new ? text("new: %s", new) : "");
	add_distinct(parts, *gone ? text("gone: %s", gone) : "");
	add_distinct(parts, string_in(now, "skipped_because"));
	return joined(parts, "; ");
}

bool change_stands_out(enum change change, const json_t *a_case)
{
	if (change == NEWLY_TESTED)
		return json_array_size(json_object_get(a_case, "new"));
	return change != LEFT_OUT && change != UNCHANGED;
}

/* Leaves out the flags that cannot change what a case finds. */
static json_t *flags_of(const struct merged *m)
{
	static const char harmless[] =
		" port only except known recover label json junit html pcap-dir all-pcaps ";
	json_t *all = json_array(), *run, *flag;

	FOR_EACH(run, m->runs.list) {
		const json_t *flags = run_flags(run, harmless);

		FOR_EACH(flag, flags)
			add_distinct(all, json_string_value(flag));
	}
	return all;
}

/* If the other side records no flags, as in release 0.1, nothing can be said. */
static void note_flags(json_t *caveats, const char *side, const json_t *own, const json_t *other)
{
	json_t *only = json_array(), *flag;

	FOR_EACH(flag, own)
		if (json_array_size(other) && !has_value(other, flag))
			json_array_append(only, flag);
	if (json_array_size(only))
		add_distinct(caveats, text("Only the %s runs had %s.", side, joined(only, " ")));
}

static const char *testers_of(const struct merged *m)
{
	json_t *versions = json_array(), *run;

	FOR_EACH(run, m->runs.list)
		add_distinct(versions,
			     *string_in(run, "tester") ? string_in(run, "tester") : "not recorded");
	return joined(versions, ", ");
}

json_t *comparison_caveats(const struct comparison *c)
{
	const char *then = testers_of(c->before), *now = testers_of(c->after);
	json_t *caveats = json_array();

	if (!cases_in_common(c))
		add_distinct(caveats, "No case was tested both times.");
	if (strcmp(then, now) != 0)
		add_distinct(caveats,
			     text("The tester's version was %s, and is now %s.", then, now));
	note_flags(caveats, "earlier", flags_of(c->before), flags_of(c->after));
	note_flags(caveats, "later", flags_of(c->after), flags_of(c->before));
	return caveats;
}

const char *comparison_totals(const struct comparison *c)
{
	json_t *totals = json_array();

	for (size_t i = 0; i < CHANGES; i++)
		add_distinct(totals, text("%zu %s", json_array_size(c->cases[i]), names[i].words));
	return joined(totals, ", ");
}

json_t *comparison_json(const struct comparison *c)
{
	json_t *baseline = merged_json(c->before);
	json_t *json = json_pack("{sO sb}", "baseline", baseline, "regressed", c->regressed);

	json_object_del(baseline, "cases");
	json_object_del(baseline, "runs");
	for (size_t i = 0; i < CHANGES; i++)
		json_object_set(json, names[i].key, c->cases[i]);
	return json;
}
