/* SPDX-License-Identifier: BSD-2-Clause */
#include "page.h"

#include <string.h>

#include "coverage.h"
#include "escape.h"

/* Both are indexed like the totals of a part. */
static const char *const styles[] = { "pass", "fail", "warn", "skip", "absent" };
static const char *const headings[] = { "Passed", "Failed", "Warned", "Skipped", "Left out" };

static void show_head(FILE *to, const struct merged *m)
{
	const char *subject = runs_subject(m->runs.list);

	html(to,
	     "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	     "<meta http-equiv=\"Content-Security-Policy\" "
	     "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	     "<title>iWARP conformance: %s</title>\n",
	     subject);
	fprintf(to, "<style>\n%s</style>\n</head>\n<body>\n", page_style);
	html(to, "<h1>iWARP conformance</h1>\n<p id=\"subject\">%s<br><small>%s</small></p>\n",
	     subject, date_text(runs_date(m->runs.list)));
}

static void show_note(FILE *to, const char *note)
{
	if (note)
		html(to, "<p class=\"note\">%s</p>\n", note);
}

static void show_result(FILE *to, const struct merged *m, const struct part *rfcs)
{
	size_t totals[VERDICTS + 1] = { 0 }, all = 0, tested = merged_tested(m);
	json_t *untested = json_array();

	for (const struct part *p = rfcs; p; p = p->next) {
		for (size_t i = 0; i <= VERDICTS; i++)
			totals[i] += p->totals[i];
		all += json_array_size(p->cases);
		if (p->rfc && !p->totals[PASSED] && !p->totals[FAILED] && !p->totals[WARNED])
			add_distinct(untested, rfc_text(p->rfc));
	}
	if (totals[FAILED])
		html(to, "<p id=\"result\" class=\"fail\"><b>%zu case%s failed.</b>",
		     totals[FAILED], totals[FAILED] == 1 ? "" : "s");
	else if (!tested || m->not_run)
		html(to, "<p id=\"result\" class=\"fail\"><b>The test is incomplete.</b>");
	else
		html(to, "<p id=\"result\" class=\"%s\"><b>No case failed%s.</b>",
		     styles[totals[WARNED] ? WARNED : PASSED],
		     totals[WARNED] ? text(", but %zu warned", totals[WARNED]) : "");
	html(to, " Of %zu cases, %zu %s tested.", all, tested, tested == 1 ? "was" : "were");
	if (m->not_run)
		html(to, " A run ended early, and did not start %zu.", m->not_run);
	if (json_array_size(untested))
		html(to, " Nothing was tested of %s.", joined(untested, ", "));
	html(to, "</p>\n");
	show_note(to, merged_mismatch(m));

	html(to, "<ul id=\"totals\">\n");
	for (size_t i = 0; i <= VERDICTS; i++) {
		static const char *const meanings[] = {
			"Every check held",
			"Broke a MUST, hung or died",
			"Broke a SHOULD, or is a known deviation",
			"Needs another feature or setting",
			"Was in none of the runs",
		};

		html(to, "<li class=\"%s\"><b>%zu</b> <i></i> %s<small>%s</small></li>\n",
		     styles[i], totals[i], headings[i], meanings[i]);
	}
	html(to, "</ul>\n");
}

static void show_id(FILE *to, const struct merged *m, const char *id)
{
	if (json_array_size(findings_in(json_object_get(m->by_id, id))))
		html(to, "<a href=\"#case-%s\"><code>%s</code></a>", id, id);
	else
		html(to, "<code>%s</code>", id);
}

static void show_comparison(FILE *to, const struct comparison *c)
{
	const json_t *caveats = comparison_caveats(c), *caveat, *a_case;
	const json_t *earlier = c->before->runs.list;

	html(to, "<h2>Changes</h2>\n<p>Since %s (%s):<br><b>%s.</b></p>\n", runs_subject(earlier),
	     date_text(runs_date(earlier)), comparison_totals(c));
	show_note(to, merged_mismatch(c->before));
	FOR_EACH(caveat, caveats)
		show_note(to, json_string_value(caveat));
	html(to, "<table id=\"changes\">\n");
	for (enum change change = 0; change < CHANGES; change++) {
		FOR_EACH(a_case, c->cases[change]) {
			enum verdict tone = change == WORSE ? FAILED : WARNED;

			if (!change_stands_out(change, a_case))
				continue;
			html(to, "<tr><td><span class=\"tag %s\">%s</span></td><td>",
			     styles[change == BETTER ? PASSED : tone], change_text(change));
			show_id(to, c->after, string_in(a_case, "id"));
			html(to, "</td><td>%s</td></tr>\n", change_details(c, a_case));
		}
	}
	html(to, "</table>\n");
}

static void show_totals(FILE *to, const struct part *p)
{
	for (size_t i = 0; i <= VERDICTS; i++)
		html(to, "<td class=\"count %s\">%s</td>", styles[i],
		     p->totals[i] ? text("%zu", p->totals[i]) : "");
	html(to, "</tr>\n");
}

static void show_section(FILE *to, const struct part *p)
{
	const json_t *a_case;

	html(to, "<tr><td>%s</td><td>%s</td><td class=\"cases\">", p->section,
	     topic_of(p->rfc, p->section));
	FOR_EACH(a_case, p->cases) {
		const char *id = string_in(a_case, "id");

		html(to, "<a class=\"%s\" title=\"%s: %s\"", styles[verdict_in(a_case)],
		     headings[verdict_in(a_case)], id);
		if (json_array_size(findings_in(a_case)))
			html(to, " href=\"#case-%s\"", id);
		html(to, "><i></i></a>");
	}
	html(to, "</td>");
	show_totals(to, p);
}

static void show_coverage(FILE *to, const struct part *rfcs)
{
	html(to, "<h2>Coverage by RFC section</h2>\n<div class=\"wide\"><table id=\"coverage\">\n"
		 "<thead><tr><th>Section</th><th>Topic</th><th class=\"cases\">Cases</th>");
	for (size_t i = 0; i <= VERDICTS; i++)
		html(to, "<th class=\"count\">%s</th>", headings[i]);
	html(to, "</tr></thead>\n");
	for (const struct part *rfc = rfcs; rfc; rfc = rfc->next) {
		html(to, "<tbody><tr class=\"rfc\"><td>%s</td><td>%s</td><td class=\"cases\"></td>",
		     rfc_text(rfc->rfc), topic_of(rfc->rfc, ""));
		show_totals(to, rfc);
		for (const struct part *p = rfc->sections; p; p = p->next)
			show_section(to, p);
		html(to, "</tbody>\n");
	}
	html(to, "</table></div>\n");
}

/* One defect can fail many cases, so this counts them by the check that found it. */
static void show_checks(FILE *to, const struct merged *m)
{
	json_t *by_check = json_object(), *a_case, *finding, *ids;
	const char *check;

	FOR_EACH(a_case, m->cases)
		FOR_EACH(finding, findings_in(a_case))
			if (verdict_in(a_case) == FAILED && !is_known(finding))
				add_distinct(array_in(by_check, string_in(finding, "check")),
					     string_in(a_case, "id"));
	html(to,
	     "<p>One defect can fail many cases, so these are the checks that did not hold.</p>\n"
	     "<table id=\"checks\">\n"
	     "<tr><th>Check</th><th class=\"count\">Cases</th><th>First in</th></tr>\n");
	json_object_foreach(by_check, check, ids) {
		html(to, "<tr><td><code>%s</code></td><td class=\"count\">%zu</td><td>", check,
		     json_array_size(ids));
		show_id(to, m, json_string_value(json_array_get(ids, 0)));
		html(to, "</td></tr>\n");
	}
	html(to, "</table>\n");
}

static void show_skips(FILE *to, const struct merged *m)
{
	json_t *by_reason = json_object(), *a_case, *ids;
	const char *reason;

	FOR_EACH(a_case, m->cases)
		if (verdict_in(a_case) == SKIPPED)
			json_array_append(array_in(by_reason, string_in(a_case, "skipped_because")),
					  json_object_get(a_case, "id"));
	html(to, "<h2>Why cases were skipped</h2>\n");
	json_object_foreach(by_reason, reason, ids)
		html(to,
		     "<details class=\"skip\"><summary><span class=\"tag\">%zu</span> %s</summary>"
		     "<p><code>%s</code></p></details>\n",
		     json_array_size(ids), reason, joined(ids, ", "));
}

static void show_fact(FILE *to, const char *name, const char *value)
{
	if (*value)
		html(to, "<dt>%s</dt><dd>%s</dd>\n", name, value);
}

static void show_runs(FILE *to, const char *heading, const struct merged *m)
{
	json_t *run, *value;
	const char *name;

	FOR_EACH(run, m->runs.list) {
		json_t *facts = json_array();

		json_object_foreach(json_object_get(run, "agent"), name, value)
			if (json_is_string(value) && !json_object_get(run, name))
				add_distinct(facts, text("%s=%s", name, json_string_value(value)));
		html(to, "<h3>%s %zu</h3>\n<dl class=\"run\">\n", heading, run_at + 1);
		show_fact(to, "Label", string_in(run, "label"));
		show_fact(to, "Date", date_text(string_in(run, "date")));
		show_fact(to, "Host", string_in(run, "host"));
		show_fact(to, "Device", string_in(run, "device"));
		show_fact(to, "Firmware", string_in(run, "firmware"));
		show_fact(to, "From the agent", joined(facts, " "));
		show_fact(to, "Tester's version", string_in(run, "tester"));
		show_fact(to, "Options", joined(run_flags(run, " label "), " "));
		html(to, "</dl>\n");
	}
}

void page_write(FILE *to, const struct merged *m, const struct comparison *comparison)
{
	const struct part *rfcs = coverage(m);

	show_head(to, m);
	show_result(to, m, rfcs);
	if (comparison)
		show_comparison(to, comparison);
	show_coverage(to, rfcs);
	if (m->totals[FAILED]) {
		html(to, "<h2>Failures</h2>\n");
		show_checks(to, m);
		page_evidence(to, m, FAILED);
	}
	if (m->totals[WARNED]) {
		html(to, "<h2>Warnings</h2>\n");
		page_evidence(to, m, WARNED);
	}
	if (m->totals[SKIPPED])
		show_skips(to, m);
	html(to, "<h2>How it was tested</h2>\n<p>By <code>softrnic conform</code>.</p>\n");
	show_runs(to, "Run", m);
	if (comparison)
		show_runs(to, "Earlier run", comparison->before);
	html(to, "</body>\n</html>\n");
}
