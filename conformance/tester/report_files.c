/* SPDX-License-Identifier: BSD-2-Clause */
#include "report_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum format {
	JSON,
	JUNIT,
	HTML,
	FORMAT_COUNT
};

static struct output {
	const char *flag, *path;
	FILE *file;
} outputs[FORMAT_COUNT];

static char date[sizeof("2000-01-01T00:00:00Z")];

static bool complain(const char *path, const char *problem)
{
	fprintf(stderr, "softrnic conform: %s: %s\n", path, problem);
	return false;
}

bool same_file(FILE *one, FILE *other)
{
	struct stat a, b;

	return one && other && !fstat(fileno(one), &a) && !fstat(fileno(other), &b) &&
	       S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool open_output(struct output *output)
{
	output->file = fopen(output->path, "we");
	if (!output->file)
		return complain(output->path, strerror(errno));
	for (const struct output *other = outputs; other < output; other++)
		if (same_file(other->file, output->file))
			return complain(output->path, text("%s and %s need a file each",
							   other->flag, output->flag));
	return true;
}

static bool close_outputs(void)
{
	bool good = true;

	for (struct output *output = outputs; output < outputs + FORMAT_COUNT; output++) {
		bool failed = output->file && ferror(output->file);

		if (output->file && (fclose(output->file) || failed))
			good = complain(output->path, strerror(errno));
		output->file = NULL;
	}
	return good;
}

bool report_files_open(const struct conform_job *job)
{
	time_t now = time(NULL);
	struct tm utc;

	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
	outputs[JSON] = (struct output){ .flag = "--json", .path = job->json };
	outputs[JUNIT] = (struct output){ .flag = "--junit", .path = job->junit };
	outputs[HTML] = (struct output){ .flag = "--html", .path = job->html };
	for (struct output *output = outputs; output < outputs + FORMAT_COUNT; output++) {
		if (output->path && !open_output(output)) {
			close_outputs();
			return false;
		}
	}
	return true;
}

static const char *value_among(const struct fact *facts, const char *name)
{
	for (; facts->name; facts++)
		if (!strcmp(facts->name, name))
			return facts->value;
	return NULL;
}

/* Takes the KEY=VALUE words of a greeting, except those that hold for only one session. */
static const struct fact *facts_in(const char *greeting)
{
	struct fact *facts = trial_alloc((strlen(greeting) + 1) * sizeof(*facts)), *end = facts;
	char *words = (char *)text("%s", greeting);

	while (words) {
		char *value = strsep(&words, " ");
		const char *name = strsep(&value, "=");

		if (value && *value && strcmp(name, "port") != 0 && strcmp(name, "base") != 0 &&
		    !value_among(facts, name))
			*end++ = (struct fact){ name, value, .is_text = true };
	}
	return facts;
}

/* The page is made from the JSON report, so it shows the same as a page that is made later. */
static bool write_page(const struct conform_job *job, const struct results *results,
		       const struct provenance *about)
{
	const char *problem;
	char *json;
	size_t len;
	FILE *memory = or_exit(open_memstream(&json, &len));

	report_json(memory, results, about);
	fclose(memory);
	problem = job->write_page(outputs[HTML].file, or_exit(json));
	free(json);
	return !problem || complain(job->html, problem);
}

bool report_files_write(const struct conform_job *job, const struct results *results)
{
	const struct fact *agent = facts_in(results->greeting ? results->greeting : "");
	const struct provenance about = { .date = date,
					  .label = job->label,
					  .tester = job->version,
					  .firmware = value_among(agent, "firmware"),
					  .agent = agent,
					  .options = job->options };
	bool good = true;

	if (outputs[JSON].file)
		report_json(outputs[JSON].file, results, &about);
	if (outputs[JUNIT].file)
		report_junit(outputs[JUNIT].file, results, &about);
	if (outputs[HTML].file)
		good = write_page(job, results, &about);
	return close_outputs() && good;
}
