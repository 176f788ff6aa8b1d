/* SPDX-License-Identifier: BSD-2-Clause */
#include "command.h"

#include <errno.h>
#include <string.h>

#include "../tester/report_files.h"
#include "escape.h"
#include "page.h"
#include "summary.h"

static bool complain(const char *problem)
{
	fflush(stdout);
	plain(stderr, "softrnic report: %s\n", problem);
	return false;
}

/* Without this check, "--html *.json" would write the page over the first report. */
static const char *check_output(const char *flag, const char *path, bool may_renew_a_merge)
{
	if (path && holds_a_report(path, !may_renew_a_merge))
		return text("%s: %s would overwrite this report", path, flag);
	return NULL;
}

static const char *load(const struct report_job *job, struct runs *runs, struct runs *earlier)
{
	const char *problem = check_output("--json", job->json, true);

	if (!problem)
		problem = check_output("--html", job->html, false);
	for (char **path = job->paths; *path && !problem; path++)
		problem = runs_load(runs, *path);
	if (!problem && job->baseline)
		problem = runs_load(earlier, job->baseline);
	return problem;
}

static bool open_output(const char *path, FILE **file)
{
	*file = path ? fopen(path, "we") : NULL;
	return !path || *file || complain(text("%s: %s", path, strerror(errno)));
}

static bool close_output(const char *path, FILE *file)
{
	bool failed = file && ferror(file);

	return !file || (!fclose(file) && !failed) ||
	       complain(text("%s: %s", path, strerror(errno)));
}

static void write_json(FILE *to, const struct merged *m, const struct comparison *comparison)
{
	json_t *report = merged_json(m);

	if (comparison)
		json_object_set(report, "comparison", comparison_json(comparison));
	json_dumpf(report, to, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', to);
}

static bool write_files(const struct report_job *job, const struct merged *m,
			const struct comparison *comparison)
{
	FILE *json = NULL, *page = NULL;
	bool good = open_output(job->html, &page) && open_output(job->json, &json);

	if (good && same_file(json, page))
		good = complain(text("%s: --json and --html need a file each", job->html));
	if (good && json)
		write_json(json, m, comparison);
	if (good && page)
		page_write(page, m, comparison);
	good &= close_output(job->json, json);
	good &= close_output(job->html, page);
	return good;
}

static bool report_merge(const struct report_job *job, struct merged m)
{
	summarize_merge(&m);
	return write_files(job, &m, NULL) && merged_tested(&m) && !m.totals[FAILED] && !m.not_run;
}

static bool report_comparison(const struct report_job *job, struct merged before,
			      struct merged after)
{
	struct comparison comparison = compare(&before, &after);

	summarize_comparison(&comparison);
	return write_files(job, &after, &comparison) && !comparison.regressed;
}

int report_run(const struct report_job *job)
{
	struct runs runs = runs_new(), earlier = runs_new();
	const char *problem = load(job, &runs, &earlier);
	int status = 2;

	if (problem)
		complain(problem);
	else if (job->baseline)
		status = !report_comparison(job, merge(earlier), merge(runs));
	else
		status = !report_merge(job, merge(runs));
	trial_end();
	return status;
}

const char *page_of_run(FILE *to, const char *json)
{
	struct runs runs = runs_new();
	const char *problem = runs_parse(&runs, json);

	if (!problem) {
		struct merged merged = merge(runs);

		page_write(to, &merged, NULL);
	}
	return problem;
}
