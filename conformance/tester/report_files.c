/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "report.h"

enum {
	JSON_FORMAT = 1
};

static void json_string(FILE *to, const char *before, const char *value)
{
	fputs(before, to);
	if (!value) {
		fputs("null", to);
		return;
	}
	fputc('"', to);
	for (; *value; value++)
		if ((unsigned char)*value < ' ' || *value == '"' || *value == '\\')
			fprintf(to, "\\u%04x", (unsigned int)*value);
		else
			fputc(*value, to);
	fputc('"', to);
}

static void json_rule(FILE *to, const char *section, enum level level)
{
	if (!strcmp(section, SCRIPT_SECTION)) {
		fprintf(to, ", \"rfc\": null, \"section\": null, \"level\": \"%s\"",
			level_text(level));
		return;
	}
	fprintf(to, ", \"rfc\": %.4s, \"section\": \"%s\", \"level\": \"%s\"", section,
		strchr(section, '/') + 1, level_text(level));
}

static void json_case(FILE *to, const struct outcome *o)
{
	static const char *const verdicts[] = { "pass", "fail", "warn", "skip" };

	json_string(to, "    {\"id\": ", o->id);
	json_rule(to, o->test->section, o->test->level);
	json_string(to, ",\n     \"requirement\": ", o->test->requirement);
	json_string(to, ",\n     \"verdict\": ", verdicts[o->verdict]);
	json_string(to, ", \"skipped_because\": ", o->skipped);
	json_string(to, ", \"pcap\": ", o->pcap);
	fprintf(to, ", \"seconds\": %.3f,\n     \"findings\": [", o->seconds);
	for (const struct finding *f = o->findings; f; f = f->next) {
		json_string(to, "\n       {\"check\": ", f->rule.check);
		json_rule(to, f->rule.section, f->rule.level);
		fprintf(to, ", \"known\": %s", f->known ? "true" : "false");
		json_string(to, ",\n        \"expected\": ", f->expected);
		json_string(to, ",\n        \"got\": ", f->got);
		fputs(f->next ? "}," : "}", to);
	}
	fputs("], \"transcript\": [", to);
	for (size_t i = 0; o->findings && i < TRANSCRIPT_LINES && o->transcript[i]; i++)
		json_string(to, i ? ",\n       " : "\n       ", o->transcript[i]);
	fputs("]}", to);
}

void report_json(FILE *to, const struct results *r)
{
	fprintf(to, "{\n  \"format\": %d", JSON_FORMAT);
	json_string(to, ",\n  \"host\": ", trial_settings.host);
	fprintf(to, ",\n  \"port\": %u", trial_settings.port);
	json_string(to, ",\n  \"device\": ", r->device);
	fprintf(to, ",\n  \"passed\": %zu, \"failed\": %zu, \"warned\": %zu, \"skipped\": %zu",
		r->totals[PASSED], r->totals[FAILED], r->totals[WARNED], r->totals[SKIPPED]);
	fprintf(to, ", \"not_run\": %zu,\n  \"cases\": [", r->not_run);
	for (size_t i = 0; i < r->cases.count; i++) {
		fputs(i ? ",\n" : "\n", to);
		json_case(to, &r->cases.outcomes[i]);
	}
	fputs("\n  ]\n}\n", to);
}

static void xml_text(FILE *to, const char *before, const char *value, const char *after)
{
	fputs(before, to);
	for (; *value; value++)
		if (strchr("<>&\"", *value))
			fprintf(to, "&#%d;", *value);
		else
			fputc((unsigned char)*value < ' ' && *value != '\n' ? '?' : *value, to);
	fputs(after, to);
}

/* JUnit has no warnings: they pass, and their findings are the case's output. */
static void junit_findings(FILE *to, const struct outcome *o)
{
	char *details = NULL;
	size_t len;
	FILE *memory = or_exit(open_memstream(&details, &len));

	report_findings(memory, o, "");
	fclose(memory);
	if (o->verdict == FAILED) {
		xml_text(to, "<failure message=\"", o->test->requirement, "\">");
		xml_text(to, "", details, "</failure>");
	} else {
		xml_text(to, "<system-out>", details, "</system-out>");
	}
	free(details);
}

void report_junit(FILE *to, const struct results *r)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", to);
	fprintf(to,
		"  <testsuite name=\"softrnic conform\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
		r->cases.count, r->totals[FAILED], r->totals[SKIPPED]);
	for (size_t i = 0; i < r->cases.count; i++) {
		const struct outcome *o = &r->cases.outcomes[i];

		fprintf(to, "    <testcase classname=\"rfc%.4s\" name=\"%s\" time=\"%.3f\">", o->id,
			o->id, o->seconds);
		if (o->findings)
			junit_findings(to, o);
		else if (o->skipped)
			xml_text(to, "<skipped message=\"", o->skipped, "\"/>");
		fputs("</testcase>\n", to);
	}
	fputs("  </testsuite>\n</testsuites>\n", to);
}
