/* SPDX-License-Identifier: BSD-2-Clause */
#include "summary.h"

#include "coverage.h"
#include "escape.h"

static void print_runs(const char *heading, const struct merged *m)
{
	const char *mismatch = merged_mismatch(m);
	json_t *run;

	FOR_EACH(run, m->runs.list)
		plain(stdout, "%s %zu: %s (%s)\n", heading, run_at + 1,
		      runs_subject(json_pack("[O]", run)), date_text(string_in(run, "date")));
	if (mismatch)
		plain(stdout, "%s\n", mismatch);
}

/* Known deviations are left to the counts, so that what is new stands out. */
static bool print_case(const json_t *a_case)
{
	const char *disagreement = merged_disagreement(a_case);
	json_t *checks = json_array(), *finding;
	bool news = disagreement;

	FOR_EACH(finding, findings_in(a_case)) {
		news |= !is_known(finding);
		add_distinct(checks, text("%s%s", string_in(finding, "check"),
					  is_known(finding) ? " (known)" : ""));
	}
	if (news)
		plain(stdout, "%s  %s: %s%s\n", verdict_in(a_case) == FAILED ? "FAIL" : "warn",
		      string_in(a_case, "id"), joined(checks, ", "),
		      disagreement ? text(" [%s]", disagreement) : "");
	return news;
}

void summarize_merge(const struct merged *m)
{
	const json_t *a_case;
	bool any = false;

	print_runs("Run", m);
	putchar('\n');
	FOR_EACH(a_case, m->cases)
		any |= print_case(a_case);
	printf("%s%-10s  passed  failed  warned  skipped  left out\n", any ? "\n" : "", "");
	for (const struct part *p = coverage(m); p; p = p->next)
		printf("%-10s%8zu%8zu%8zu%9zu%10zu\n", rfc_text(p->rfc), p->totals[PASSED],
		       p->totals[FAILED], p->totals[WARNED], p->totals[SKIPPED],
		       p->totals[VERDICTS]);
	putchar('\n');
	if (m->not_run)
		printf("Not run, because a run ended early: %zu of the cases.\n", m->not_run);
	if (!merged_tested(m))
		puts("No case was tested.");
	printf("%zu passed, %zu failed, %zu warned, %zu skipped\n", m->totals[PASSED],
	       m->totals[FAILED], m->totals[WARNED], m->totals[SKIPPED]);
}

void summarize_comparison(const struct comparison *c)
{
	const json_t *caveats = comparison_caveats(c), *caveat, *a_case;
	bool any = false;

	print_runs("Earlier run", c->before);
	print_runs("Later run", c->after);
	FOR_EACH(caveat, caveats)
		plain(stdout, "%s\n", json_string_value(caveat));
	putchar('\n');
	for (enum change change = 0; change < CHANGES; change++) {
		FOR_EACH(a_case, c->cases[change]) {
			if (!change_stands_out(change, a_case))
				continue;
			plain(stdout, "%s  %s: %s\n", text("%-12s", change_text(change)),
			      string_in(a_case, "id"), change_details(c, a_case));
			any = true;
		}
	}
	printf("%s%s\n", any ? "\n" : "", comparison_totals(c));
}
