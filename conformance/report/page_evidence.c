/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "../tester/evidence.h"
#include "../tester/octets.h"
#include "coverage.h"
#include "escape.h"
#include "page.h"

/* The captures of one verdict may take this much, so that the page can still be mailed. */
enum {
	ROOM_FOR_CAPTURES = 4 << 20
};

struct writer {
	FILE *to;
	const struct merged *merged;
	size_t room;
};

/* RFC 4648 section 4 */
static void write_base64(FILE *to, const uint8_t *bytes, size_t len)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < len; at += 3) {
		size_t taken = smaller(len - at, 3);
		uint64_t group = unpack(bytes + at, taken) << 8 * (3 - taken);

		for (size_t i = 0; i < 4; i++)
			fputc(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=', to);
	}
}

/* The capture may have moved with its report, so each tail of its path is tried beside that. */
static struct capture find_capture(const json_t *folders, const char *path, const char *crc)
{
	json_t *places = json_array(), *place;

	add_distinct(places, path);
	FOR_EACH(place, folders)
		for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
			add_distinct(places, text("%s/%s", json_string_value(place), tail));
	FOR_EACH(place, places) {
		struct capture capture = capture_read(json_string_value(place));

		if (capture.crc && !strcmp(capture.crc, crc))
			return capture;
	}
	return (struct capture){ 0 };
}

static void show_capture(struct writer *w, const json_t *attempt)
{
	const char *path = string_in(attempt, "pcap"), *crc = string_in(attempt, "pcap_crc32c");
	struct capture capture = { 0 };

	if (!*path)
		return;
	if (*crc)
		capture = find_capture(w->merged->runs.folders, path, crc);
	if (!capture.bytes || capture.len > w->room) {
		html(w->to,
		     "<p>The capture is not in this page. The run saved it as <code>%s</code>.</p>\n",
		     path);
		return;
	}
	w->room -= capture.len;
	html(w->to, "<p><a download=\"%s\" href=\"data:application/vnd.tcpdump.pcap;base64,",
	     basename(path));
	write_base64(w->to, capture.bytes, capture.len);
	html(w->to, "\">Save the capture</a> for Wireshark (%zu bytes).</p>\n", capture.len);
}

static void show_finding(FILE *to, const json_t *finding)
{
	const char *because = string_in(finding, "known_because");

	html(to, "<p><code><b>%s</b></code>: %s, %s", string_in(finding, "check"),
	     rfc_in(finding)
		     ? text("RFC %u section %s", rfc_in(finding), string_in(finding, "section"))
		     : section_text(SCRIPT_SECTION),
	     string_in(finding, "level"));
	if (is_known(finding))
		html(to, ". <em>Known deviation%s%s</em>", *because ? ": " : "", because);
	html(to, "</p>\n<dl><dt>Expected</dt><dd>%s</dd><dt>Got</dt><dd>%s</dd></dl>\n",
	     string_in(finding, "expected"), string_in(finding, "got"));
}

static const json_t *attempt_in(const json_t *run, const char *id)
{
	const json_t *attempt;

	FOR_EACH(attempt, json_object_get(run, "cases"))
		if (!strcmp(string_in(attempt, "id"), id))
			break;
	return attempt;
}

static void show_steps(FILE *to, const json_t *attempt)
{
	const json_t *transcript = json_object_get(attempt, "transcript"), *line;

	if (!json_array_size(transcript))
		return;
	html(to, "<p>The last steps:</p>\n<ol>\n");
	FOR_EACH(line, transcript)
		if (json_is_string(line))
			html(to, "<li>%s</li>\n", json_string_value(line));
	html(to, "</ol>\n");
}

/* A run is shown only if one of the merged findings comes from it. */
static void show_run(struct writer *w, const json_t *a_case, size_t index)
{
	const json_t *runs = w->merged->runs.list, *finding;
	const json_t *attempt = attempt_in(json_array_get(runs, index), string_in(a_case, "id"));
	bool any = false;

	FOR_EACH(finding, findings_in(a_case)) {
		if (run_index(finding) != index)
			continue;
		if (!any && json_array_size(runs) > 1)
			html(w->to, "<h4>In run %zu</h4>\n", index + 1);
		show_finding(w->to, finding);
		any = true;
	}
	if (any) {
		show_steps(w->to, attempt);
		show_capture(w, attempt);
	}
}

void page_evidence(FILE *to, const struct merged *m, enum verdict verdict)
{
	struct writer writer = { to, m, ROOM_FOR_CAPTURES };
	const json_t *a_case;

	FOR_EACH(a_case, m->cases) {
		const char *id = string_in(a_case, "id"), *disagreement;

		if (verdict_in(a_case) != verdict)
			continue;
		html(to,
		     "<details class=\"%s\" id=\"case-%s\"%s>\n<summary><span class=\"tag\">%s</span> "
		     "<code>%s</code><br>%s</summary>\n",
		     verdict_word(verdict), id, verdict == FAILED ? " open" : "",
		     verdict_word(verdict), id, string_in(a_case, "requirement"));
		disagreement = merged_disagreement(a_case);
		if (disagreement)
			html(to, "<p class=\"note\">The runs disagree: %s.</p>\n", disagreement);
		for (size_t i = 0; i < json_array_size(m->runs.list); i++)
			show_run(&writer, a_case, i);
		html(to, "</details>\n");
	}
}
