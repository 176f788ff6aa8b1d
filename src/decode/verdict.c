/* SPDX-License-Identifier: BSD-2-Clause */
#include "decode/verdict.h"

#include <inttypes.h>

static void write_undecoded(const struct undecoded *flows, const char *cause, const char *advice,
			    struct text *notes)
{
	char ends[2][ENDPOINT_TEXT_MAX];

	endpoint_format(&flows->first[0], ends[0]);
	endpoint_format(&flows->first[1], ends[1]);
	text_add(notes,
		 "the capture %s of %llu %s (%s%s with %s); FPDUs cannot be decoded without it,"
		 " so %s\n",
		 cause, COUNTED(flows->count, "connection"), flows->count > 1 ? "first " : "",
		 ends[0], ends[1], advice);
}

static void write_no_iwarp(const struct capture *capture, const struct tcp_table *table,
			   struct text *notes)
{
	text_add(notes, "no iWARP found: ");
	if (!capture->packets)
		text_add(notes, "the capture holds no packets");
	else if (!capture->tcp_packets && table->report->datagrams)
		text_add(notes, "it has the port mapper's datagrams, but no TCP; a capture filter"
				" must let a moved port through");
	else if (!capture->tcp_packets)
		text_add(notes,
			 "there is no TCP in its %llu %s (RoCE runs on UDP, and is not iWARP)"
			 "; nor are softrnic's own UD and UC packets",
			 COUNTED(capture->packets, "packet"));
	else
		text_add(notes, "there is no MPA Request in its %llu TCP %s",
			 COUNTED(table->connections, "connection"));
	if (table->without_syn)
		text_add(notes, "; it starts after the handshake of %" PRIu64 " of them",
			 table->without_syn);
	text_add(notes, "\n");
}

void verdict_write(const struct capture *capture, const struct tcp_table *table, struct text *notes)
{
	const struct report *report = table->report;

	if (capture->error[0])
		text_add(notes, "%s\n", capture->error);
	if (capture->snapped)
		text_add(notes,
			 "a snap length of %" PRIu32
			 " bytes truncated %llu %s; capture with -s 0 to"
			 " keep every byte\n",
			 capture->snap_length, COUNTED(capture->snapped, "packet"));
	if (capture->fragments)
		text_add(notes, "%llu IP %s ignored; their bytes count as not captured\n",
			 COUNTED(capture->fragments, "fragment"));
	if (table->forgotten)
		text_add(notes,
			 "too many connections were open at once, so %" PRIu64
			 " were not followed to"
			 " the end; split the capture by port\n",
			 table->forgotten);
	if (report->incomplete)
		text_add(notes,
			 "frames of %llu %s are missing or unreadable, so the rules that relate"
			 " the two directions were not checked from there on\n",
			 COUNTED(report->incomplete, "connection"));
	if (table->late.count)
		write_undecoded(&table->late, "starts after the MPA handshake",
				"start capturing before connecting", notes);
	if (table->headless.count)
		write_undecoded(&table->headless, "has the TCP handshake but not the MPA Request",
				"capture both directions, with no packet dropped", notes);
	/* If the file could not be read at all, it is wrong to say that it holds no iWARP. */
	if (!table->late.count && !table->headless.count && !report->last_connection &&
	    (capture->packets || !capture->error[0]))
		write_no_iwarp(capture, table, notes);
	if (report->last_connection && report->only_connection > report->last_connection)
		text_add(notes, "there is no connection %" PRIu64 "; the last is %" PRIu64 "\n",
			 report->only_connection, report->last_connection);
	else if (report->last_connection && report->only_port && !report->connections)
		text_add(notes, "no connection%s has port %" PRIu64 "\n",
			 report->only_connection ? " of that number" : "", report->only_port);
}
