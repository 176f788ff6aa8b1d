/* SPDX-License-Identifier: BSD-2-Clause */
#include "fields.h"

#include <fnmatch.h>
#include <string.h>

const char *string_in(const json_t *object, const char *name)
{
	const char *string = json_string_value(json_object_get(object, name));

	return string ? string : "";
}

json_t *array_in(json_t *object, const char *name)
{
	if (!json_object_get(object, name))
		json_object_set(object, name, json_array());
	return json_object_get(object, name);
}

json_t *findings_in(const json_t *a_case)
{
	return json_object_get(a_case, "findings");
}

enum verdict verdict_in(const json_t *a_case)
{
	enum verdict verdict = 0;

	while (verdict < VERDICTS &&
	       strcmp(verdict_word(verdict), string_in(a_case, "verdict")) != 0)
		verdict++;
	return verdict;
}

size_t run_index(const json_t *item)
{
	return (size_t)json_integer_value(json_object_get(item, "run"));
}

bool is_known(const json_t *finding)
{
	return json_is_true(json_object_get(finding, "known"));
}

bool findings_cover(const json_t *findings, const json_t *finding)
{
	bool is_must = !strcmp(string_in(finding, "level"), level_text(MUST));
	const json_t *other;

	FOR_EACH(other, findings)
		if (!strcmp(string_in(other, "check"), string_in(finding, "check")) &&
		    (!is_must || !strcmp(string_in(other, "level"), level_text(MUST))))
			return true;
	return false;
}

bool has_value(const json_t *array, const json_t *value)
{
	const json_t *other;

	FOR_EACH(other, array)
		if (json_equal(other, value))
			return true;
	return false;
}

bool has_string(const json_t *strings, const char *string)
{
	return has_value(strings, json_string_nocheck(string));
}

void add_distinct(json_t *strings, const char *string)
{
	if (*string && !has_string(strings, string))
		json_array_append(strings, json_string_nocheck(string));
}

const char *joined(const json_t *strings, const char *separator)
{
	const char *all = "";
	const json_t *string;

	FOR_EACH(string, strings)
		all = text("%s%s%s", all, string_at ? separator : "", json_string_value(string));
	return all;
}

const char *runs_field(const json_t *runs, const char *name)
{
	json_t *values = json_array();
	const json_t *run;

	FOR_EACH(run, runs)
		add_distinct(values, string_in(run, name));
	return joined(values, ", ");
}

const char *runs_date(const json_t *runs)
{
	const char *latest = "";
	const json_t *run;

	FOR_EACH(run, runs)
		if (strcmp(string_in(run, "date"), latest) > 0)
			latest = string_in(run, "date");
	return latest;
}

const char *date_text(const char *date)
{
	if (fnmatch("*-*-*T*:*:*Z", date, 0) || strlen(date) != strlen("2026-03-01T09:30:00Z"))
		return *date ? date : "date not recorded";
	return text("%.10s %.5s UTC", date, strchr(date, 'T') + 1);
}

const char *runs_subject(const json_t *runs)
{
	const char *device = runs_field(runs, "device"), *firmware = runs_field(runs, "firmware");
	json_t *parts = json_array();

	add_distinct(parts, runs_field(runs, "label"));
	add_distinct(parts,
		     *device ? device : text("the listener at %s", runs_field(runs, "host")));
	add_distinct(parts, *firmware ? text("firmware %s", firmware) : "");
	return joined(parts, ", ");
}

json_t *run_flags(const json_t *run, const char *except)
{
	json_t *flags = json_array(), *value;
	const char *name;

	json_object_foreach(json_object_get(run, "options"), name, value) {
		const char *shown = json_is_string(value) ? json_string_value(value)
							  : json_dumps(value, JSON_ENCODE_ANY);

		if (!strstr(except, text(" %s ", name)))
			add_distinct(flags, json_is_true(value) ? text("--%s", name)
								: text("--%s %s", name, shown));
	}
	return flags;
}
