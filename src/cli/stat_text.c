/* SPDX-License-Identifier: BSD-2-Clause */
#include "cli/stat_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/json.h"
#include "cli/options.h"

#define SENTENCES_OF_A_KIND 3
#define QP_ROWS 12
#define OTHER_ROWS 4
#define LABEL "  %-11s"

#define text_of(object, key) (json_text(object, key).text)

/* This is an element of one of the report's arrays, with what it is sorted by. */
struct row {
	const char *object;
	bool comes_last;
	char group[32];
	uint64_t number;
};

struct rows {
	struct row *each;
	size_t count;
};

struct cell {
	char text[96];
};

static int compare_numbers(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return (left->number > right->number) - (left->number < right->number);
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = a, *right = b;
	int order = left->comes_last - right->comes_last;

	if (!order)
		order = strcmp(left->group, right->group);
	return order ? order : compare_numbers(a, b);
}

/* Each row's group is its member @group_key. The caller frees the rows. */
static struct rows read_rows(const char *array, const char *group_key)
{
	struct rows rows = { calloc(json_count(array) + 1, sizeof(struct row)), 0 };

	if (!rows.each)
		exit(cli_fail("out of memory"));
	json_for_each(object, array) {
		struct row *row = &rows.each[rows.count++];

		row->object = object;
		row->number = json_number(object, "number");
		snprintf(row->group, sizeof(row->group), "%.31s", text_of(object, group_key));
	}
	return rows;
}

static void sort_rows(struct rows rows)
{
	qsort(rows.each, rows.count, sizeof(struct row), compare_rows);
}

/* Returns how many rows, from the one at @first on, are in the same group. */
static size_t group_size(struct rows rows, size_t first)
{
	size_t end = first;

	while (end < rows.count && strcmp(rows.each[end].group, rows.each[first].group) == 0)
		end++;
	return end - first;
}

/* A line that says "1 more" might as well be that one. */
static size_t rows_to_show(size_t count, size_t limit, bool all)
{
	return all || count <= limit + 1 ? count : limit;
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static struct cell size_cell(uint64_t bytes)
{
	static const char units[] = "KMGTPE";
	double size = (double)bytes / 1024;
	const char *unit = units;
	struct cell cell;

	for (; size >= 1024; unit++)
		size /= 1024;
	if (bytes < 1024)
		snprintf(cell.text, sizeof(cell.text), "%" PRIu64 " B", bytes);
	else
		snprintf(cell.text, sizeof(cell.text), "%.1f %ciB", size, *unit);
	return cell;
}

static void print_sentences(const char *report, bool all)
{
	struct rows rows = read_rows(json_member(report, "stuck"), "kind");

	if (!rows.count)
		puts("  Nothing is stuck.");
	sort_rows(rows);
	for (size_t first = 0, size; first < rows.count; first += size) {
		size_t shown;

		size = group_size(rows, first);
		shown = rows_to_show(size, SENTENCES_OF_A_KIND, all);
		for (size_t i = first; i < first + shown; i++)
			printf(LABEL "%s\n", "Stuck", text_of(rows.each[i].object, "sentence"));
		if (shown < size)
			printf(LABEL "... and %zu more of that kind.\n", "", size - shown);
	}
	free(rows.each);
}

static void print_errors(const char *report, bool all)
{
	const char *first = json_first(json_member(report, "errors"));
	uint64_t count = json_number(report, "error_count");

	for (const char *error = first; error; error = all ? json_next(error) : NULL) {
		printf(LABEL "%.1f s ago", error == first ? "Last error" : "Earlier",
		       (double)json_number(error, "age_ms") / 1000);
		if (json_number(error, "qp"))
			printf(", on QP %" PRIu64, json_number(error, "qp"));
		if (error == first && count > 1)
			printf(" (%" PRIu64 " errors in all)", count);
		printf(": %s\n", text_of(error, "text"));
	}
}

static bool is_programs_own(const char *listener)
{
	return !json_is_true(listener, "internal");
}

static void print_listener(const char *listener)
{
	struct json_text address = json_text(listener, "address");
	const char *port = strrchr(address.text, ':');
	uint64_t requests = json_number(listener, "requests");

	fputs(address.text, stdout);
	if (port && strtoull(port + 1, NULL, 10) != json_number(listener, "real_port"))
		printf(" (really port %" PRIu64 ")", json_number(listener, "real_port"));
	if (json_is_true(listener, "ud"))
		fputs(", for UD", stdout);
	if (!is_programs_own(listener))
		fputs(", for QP numbers", stdout);
	printf(", %" PRIu64 " request%s waiting", requests, plural(requests));
}

static void print_request(const char *request)
{
	struct json_text state = json_text(request, "state");

	for (char *at = state.text; (at = strchr(at, '_'));)
		*at = ' ';
	printf("from %s to %s, %s", text_of(request, "peer"), text_of(request, "local"),
	       state.text);
}

static bool has_events(const char *channel)
{
	return json_number(channel, "events");
}

static void print_channel(const char *channel)
{
	uint64_t events = json_number(channel, "events");

	printf("descriptor %" PRIu64 ", %" PRIu64 " event%s not taken",
	       json_number(channel, "descriptor"), events, plural(events));
	if (events)
		printf(", the oldest '%s'", text_of(channel, "oldest"));
}

static bool has_completions(const char *cq)
{
	return json_number(cq, "unpolled");
}

static void print_cq(const char *cq)
{
	struct json_text armed = json_text(cq, "armed");
	uint64_t threads = json_number(cq, "waiting_threads");

	printf("number %" PRIu64 ", %" PRIu64 " unpolled of %" PRIu64, json_number(cq, "number"),
	       json_number(cq, "unpolled"), json_number(cq, "depth"));
	if (json_number(cq, "delayed"))
		printf(", %" PRIu64 " delayed by a fault", json_number(cq, "delayed"));
	if (strcmp(armed.text, "no") != 0)
		fputs(strcmp(armed.text, "yes") == 0 ? ", armed" : ", armed for solicited", stdout);
	if (threads)
		printf(", %" PRIu64 " thread%s waiting", threads, plural(threads));
	if (json_is_true(cq, "overflowed"))
		fputs(", overflowed", stdout);
}

static bool lacks_receives(const char *srq)
{
	return !json_number(srq, "posted");
}

static void print_srq(const char *srq)
{
	printf("number %" PRIu64 ", %" PRIu64 " posted of %" PRIu64, json_number(srq, "number"),
	       json_number(srq, "posted"), json_number(srq, "depth"));
}

static const struct loss {
	const char *key, *words;
} losses[] = {
	{ "no_receive", "with no receive" },	   { "bad_crc", "with a bad CRC" },
	{ "bad_qkey", "with a wrong Q_Key" },	   { "invalid", "invalid" },
	{ "undelivered", "sent to a missing QP" },
};

static bool has_losses(const char *qp)
{
	const char *lost = json_member(qp, "lost");

	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (json_number(lost, losses[i].key))
			return true;
	return false;
}

static void print_losses(const char *qp)
{
	const char *separator = ":";

	printf("by QP %" PRIu64, json_number(qp, "number"));
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		uint64_t count = json_number(json_member(qp, "lost"), losses[i].key);

		if (!count)
			continue;
		printf("%s %" PRIu64 " %s", separator, count, losses[i].words);
		separator = ",";
	}
}

/* This says when a section shows the objects that are not notable. */
enum rest {
	REST_ALWAYS,
	REST_ON_REQUEST,
	REST_NEVER,
};

static const struct section {
	const char *key, *label;
	void (*print)(const char *object);
	bool (*is_notable)(const char *object); /* those come first; NULL means that all are */
	enum rest rest;
} sections[] = {
	{ "listeners", "Listener", print_listener, is_programs_own, REST_ON_REQUEST },
	{ "requests", "Request", print_request, NULL, REST_ALWAYS },
	{ "channels", "Channel", print_channel, has_events, REST_ON_REQUEST },
	{ "cqs", "CQ", print_cq, has_completions, REST_ALWAYS },
	{ "srqs", "SRQ", print_srq, lacks_receives, REST_ALWAYS },
	{ "qps", "Lost", print_losses, has_losses, REST_NEVER },
};

static void print_section(const char *report, const struct section *section, bool all)
{
	struct rows rows = read_rows(json_member(report, section->key), "state");
	bool shows_rest = section->rest == REST_ALWAYS || (all && section->rest != REST_NEVER);
	size_t count = 0, shown;

	for (struct row *row = rows.each; row < rows.each + rows.count; row++) {
		row->comes_last = section->is_notable && !section->is_notable(row->object);
		count += shows_rest || !row->comes_last;
	}
	sort_rows(rows);
	shown = rows_to_show(count, OTHER_ROWS, all);
	for (size_t i = 0; i < shown; i++) {
		printf(LABEL, section->label);
		section->print(rows.each[i].object);
		putchar('\n');
	}
	if (shown < count)
		printf(LABEL "... and %zu more.\n", "", count - shown);
	free(rows.each);
}

static struct cell peer_cell(const char *qp)
{
	struct json_text peer = json_text(qp, "peer");
	bool is_shm = strcmp(text_of(json_member(qp, "connection"), "transport"), "shm") == 0;
	const char *way = is_shm ? " (shm)" : "";
	struct cell cell = { "-" };

	if (json_number(qp, "peer_qp"))
		snprintf(cell.text, sizeof(cell.text), "%.64s QP %" PRIu64 "%s", peer.text,
			 json_number(qp, "peer_qp"), way);
	else if (*peer.text)
		snprintf(cell.text, sizeof(cell.text), "%.64s%s", peer.text, way);
	return cell;
}

static struct cell queue_cell(const char *queue, uint64_t srq)
{
	struct cell cell;

	if (srq)
		snprintf(cell.text, sizeof(cell.text), "SRQ %" PRIu64, srq);
	else
		snprintf(cell.text, sizeof(cell.text), "%" PRIu64 "/%" PRIu64,
			 json_number(queue, "posted"), json_number(queue, "depth"));
	return cell;
}

static uint64_t bytes_of(const char *qp, const char *direction)
{
	return json_number(json_member(qp, direction), "bytes");
}

static void print_qp(const char *qp, int peer_width)
{
	const char *sends = json_member(qp, "send_queue");
	const char *receives = json_member(qp, "receive_queue");

	printf("  %-10" PRIu64 " %-4s %-10s %-*s %9s %9s %8" PRIu64 " %10s %10s\n",
	       json_number(qp, "number"), text_of(qp, "type"), text_of(qp, "state"), peer_width,
	       peer_cell(qp).text, queue_cell(sends, 0).text,
	       queue_cell(receives, json_number(qp, "srq")).text,
	       json_number(sends, "unpolled") + json_number(receives, "unpolled"),
	       size_cell(bytes_of(qp, "sent")).text, size_cell(bytes_of(qp, "received")).text);
}

static void print_qp_table(struct rows qps)
{
	int width = (int)strlen("PEER");

	for (size_t i = 0; i < qps.count; i++)
		width = max(width, (int)strlen(peer_cell(qps.each[i].object).text));
	printf("  %-10s %-4s %-10s %-*s %9s %9s %8s %10s %10s\n", "QP", "TYPE", "STATE", width,
	       "PEER", "SENDS", "RECEIVES", "UNPOLLED", "SENT", "RECEIVED");
	for (size_t i = 0; i < qps.count; i++)
		print_qp(qps.each[i].object, width);
}

static void sum_up_qps(struct rows qps)
{
	uint64_t sent = 0, received = 0;

	for (size_t i = 0; i < qps.count; i++) {
		qps.each[i].comes_last = false;
		sent += bytes_of(qps.each[i].object, "sent");
		received += bytes_of(qps.each[i].object, "received");
	}
	sort_rows(qps);
	printf("  ... and %zu more QPs (", qps.count);
	for (size_t first = 0, size; first < qps.count; first += size) {
		size = group_size(qps, first);
		printf("%s%zu %s", first ? ", " : "", size, qps.each[first].group);
	}
	printf("), which sent %s and received %s. --all lists them.\n", size_cell(sent).text,
	       size_cell(received).text);
}

static void put_stuck_qps_first(const char *report, struct rows qps)
{
	qsort(qps.each, qps.count, sizeof(struct row), compare_numbers);
	for (size_t i = 0; i < qps.count; i++)
		qps.each[i].comes_last = true;
	json_for_each(stuck, json_member(report, "stuck")) {
		struct row key = { .number = json_number(stuck, "number") };
		struct row *qp = bsearch(&key, qps.each, qps.count, sizeof(key), compare_numbers);

		if (qp && strcmp(text_of(stuck, "object"), "qp") == 0)
			qp->comes_last = false;
	}
	sort_rows(qps);
}

static void print_qps(const char *report, bool all)
{
	struct rows qps = read_rows(json_member(report, "qps"), "state");
	size_t shown = rows_to_show(qps.count, QP_ROWS, all);

	put_stuck_qps_first(report, qps);
	if (shown)
		print_qp_table((struct rows){ qps.each, shown });
	else
		puts("  It has no QPs.");
	if (shown < qps.count)
		sum_up_qps((struct rows){ qps.each + shown, qps.count - shown });
	free(qps.each);
}

void stat_print_report(const char *report, bool all)
{
	print_sentences(report, all);
	print_errors(report, all);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		print_section(report, &sections[i], all);
	print_qps(report, all);
}
