/* SPDX-License-Identifier: BSD-2-Clause */
#include "runs.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "../tester/text_file.h"

static void leave_to_the_trial(void *memory)
{
}

struct runs runs_new(void)
{
	json_set_alloc_funcs(trial_alloc, leave_to_the_trial);
	return (struct runs){ json_array(), json_array() };
}

static const char *check_case(const json_t *a_case)
{
	enum verdict verdict = verdict_in(a_case);
	const json_t *finding;

	if (!*string_in(a_case, "id"))
		return "has no id";
	if (verdict == VERDICTS)
		return "has no verdict of pass, fail, warn or skip";
	if (!json_is_array(findings_in(a_case)) ||
	    (verdict == FAILED || verdict == WARNED) != !!json_array_size(findings_in(a_case)))
		return "has a verdict that does not fit its findings";
	FOR_EACH(finding, findings_in(a_case))
		if (!*string_in(finding, "check"))
			return "has a finding that names no check";
	return NULL;
}

static const char *check_report(const json_t *report)
{
	const json_t *format = json_object_get(report, "format"), *a_case;
	const json_t *cases = json_object_get(report, "cases");

	if (json_is_integer(format) && json_integer_value(format) != JSON_FORMAT)
		return text("this softrnic cannot read format %" JSON_INTEGER_FORMAT,
			    json_integer_value(format));
	if (!json_is_integer(format) || !json_is_array(cases))
		return "this is not a report of softrnic conform, which has an integer \"format\" and a list of \"cases\"";
	FOR_EACH(a_case, cases) {
		const char *problem = check_case(a_case);

		if (problem)
			return text("case %zu %s", a_case_at + 1, problem);
	}
	return NULL;
}

static const char *parse(const char *json, json_t **report)
{
	json_error_t error;

	*report = json_loads(json, 0, &error);
	if (*report)
		return check_report(*report);
	if (!*json)
		return "the file is empty, so its run may not have ended";
	if (*json == '<')
		return "this is XML or HTML; give the file that --json wrote";
	return text("line %d is not valid JSON: %s", error.line, error.text);
}

static const char *parse_file(const char *path, json_t **report)
{
	char *json;
	const char *problem = text_file_read(path, &json);

	/* Release 0.1 wrote the names of hosts and files as they were given, UTF-8 or not. */
	return problem ? problem : parse(valid_utf8(json), report);
}

/* A merged report holds the whole reports of its runs. */
static json_t *runs_within(const json_t *report)
{
	json_t *runs = json_object_get(report, "runs");

	return json_array_size(runs) ? runs : NULL;
}

static const char *add_report(struct runs *runs, json_t *report)
{
	json_t *list = runs_within(report) ? runs_within(report) : json_pack("[O]", report), *run;

	FOR_EACH(run, list) {
		const char *problem = check_report(run);

		if (problem)
			return text("run %zu: %s", run_at + 1, problem);
		if (!has_value(runs->list, run))
			json_array_append(runs->list, run);
	}
	return NULL;
}

const char *runs_parse(struct runs *runs, const char *json)
{
	json_t *report;
	const char *problem = parse(json, &report);

	return problem ? problem : add_report(runs, report);
}

static int is_json(const struct dirent *entry)
{
	return !fnmatch("*.json", entry->d_name, FNM_PERIOD | FNM_CASEFOLD);
}

/* A merged report is passed over here, because it may hold runs that were since made again. */
static const char *load_directory(struct runs *runs, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_json, versionsort);
	const char *problem = NULL;
	bool any = false;

	if (count < 0)
		return text("%s: %s", directory, strerror(errno));
	for (int i = 0; i < count && !problem; i++) {
		const char *path = text("%s/%s", directory, entries[i]->d_name);
		json_t *report;

		problem = parse_file(path, &report);
		if (!problem && !runs_within(report)) {
			problem = add_report(runs, report);
			any = true;
		}
		if (problem)
			problem = text("%s: %s", path, problem);
	}
	while (count)
		free(entries[--count]);
	free(entries);
	add_distinct(runs->folders, directory);
	return problem || any ? problem : text("%s: no *.json here is a run's report", directory);
}

const char *runs_load(struct runs *runs, const char *path)
{
	struct stat status;
	const char *problem;
	json_t *report;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return load_directory(runs, path);
	problem = parse_file(path, &report);
	if (!problem)
		problem = add_report(runs, report);
	add_distinct(runs->folders, dirname((char *)text("%s", path)));
	return problem ? text("%s: %s", path, problem) : NULL;
}

bool holds_a_report(const char *path, bool merged_too)
{
	struct stat status;
	json_t *report;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !parse_file(path, &report) &&
	       (merged_too || !runs_within(report));
}
