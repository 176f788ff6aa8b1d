/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "text_file.h"

static void xml_text(FILE *to, const char *before, const char *value, const char *after)
{
	fputs(before, to);
	for (value = valid_utf8(value); *value; value++)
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

static void junit_property(FILE *to, const char *prefix, const char *name, const char *value)
{
	if (!value)
		return;
	xml_text(to, "      <property name=\"", text("%s%s", prefix, name), "\"");
	xml_text(to, " value=\"", value, "\"/>\n");
}

/* These have a suite of their own, because a script may take each child of the first for a case. */
static void junit_properties(FILE *to, const struct results *r, const struct provenance *about)
{
	fputs("  <testsuite name=\"about this run\" tests=\"0\" failures=\"0\" errors=\"0\">\n",
	      to);
	fputs("    <properties>\n", to);
	junit_property(to, "", "date", about->date);
	junit_property(to, "", "label", about->label);
	junit_property(to, "", "tester", about->tester);
	junit_property(to, "", "host", trial_settings.host);
	junit_property(to, "", "device", r->device);
	junit_property(to, "", "firmware", about->firmware);
	for (const struct fact *f = about->agent; f->name; f++)
		junit_property(to, "agent.", f->name, f->value);
	for (const struct fact *f = about->options; f->name; f++)
		junit_property(to, "options.", f->name, f->value);
	fputs("    </properties>\n  </testsuite>\n", to);
}

void report_junit(FILE *to, const struct results *r, const struct provenance *about)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", to);
	fprintf(to,
		"  <testsuite name=\"softrnic conform\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" timestamp=\"%.19s\">\n",
		r->cases.count, r->totals[FAILED], r->totals[SKIPPED], about->date);
	for (size_t i = 0; i < r->cases.count; i++) {
		const struct outcome *o = &r->cases.outcomes[i];

		fprintf(to, "    <testcase classname=\"%s%.*s\"", isdigit(*o->id) ? "rfc" : "",
			(int)strcspn(o->id, "/"), o->id);
		xml_text(to, " name=\"", o->id, text("\" time=\"%.3f\">", o->seconds));
		if (o->findings)
			junit_findings(to, o);
		else if (o->skipped)
			xml_text(to, "<skipped message=\"", o->skipped, "\"/>");
		fputs("</testcase>\n", to);
	}
	fputs("  </testsuite>\n", to);
	junit_properties(to, r, about);
	fputs("</testsuites>\n", to);
}
