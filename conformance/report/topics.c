/* SPDX-License-Identifier: BSD-2-Clause */
/* What the RFCs' sections are about, for a reader who has not got them at hand. */
#include <string.h>

#include "coverage.h"

static const struct topic {
	unsigned int rfc;
	const char *section, *words;
} topics[] = {
	{ 5044, "", "MPA: framing on TCP" },
	{ 5044, "3", "Size of a frame's contents" },
	{ 5044, "4.1", "Frame format" },
	{ 5044, "4.2", "Marker format" },
	{ 5044, "4.3", "Placing markers" },
	{ 5044, "4.4", "CRC" },
	{ 5044, "4.5", "Fitting frames to TCP segments" },
	{ 5044, "5.1", "Sending over TCP" },
	{ 5044, "5.2", "Receiving over TCP" },
	{ 5044, "6", "Finding and verifying frames" },
	{ 5044, "7.1.1", "Startup frames" },
	{ 5044, "7.1.2", "Startup rules" },
	{ 5044, "7.2", "Closing" },
	{ 5044, "8", "Errors" },
	{ 5044, "A", "TCP that is aware of MPA" },

	{ 6581, "", "MPA revision 2" },
	{ 6581, "5", "Ready-to-receive message" },
	{ 6581, "6", "Enhanced startup frames" },
	{ 6581, "9.1", "Negotiating read depths" },
	{ 6581, "9.2", "Peer-to-peer setup" },
	{ 6581, "9.3", "Failed negotiation" },
	{ 6581, "10", "Working with revision 1" },

	{ 5041, "", "DDP: direct data placement" },
	{ 5041, "3", "What DDP needs of its transport" },
	{ 5041, "4.1", "Control field" },
	{ 5041, "4.2", "Tagged header" },
	{ 5041, "4.3", "Untagged header" },
	{ 5041, "4.4", "Segment format" },
	{ 5041, "5.1", "Tagged and untagged buffers" },
	{ 5041, "5.2", "Segmentation" },
	{ 5041, "5.3", "Order of messages" },
	{ 5041, "5.4", "Delivery" },
	{ 5041, "6.2.1", "Graceful teardown" },
	{ 5041, "6.2.2", "Abortive teardown" },
	{ 5041, "7.1", "Checks before placement" },
	{ 5041, "8.2", "Scope of an STag" },
	{ 5041, "8.3", "Revoking access" },

	{ 5040, "", "RDMAP: Send, Write and Read" },
	{ 5040, "4.1", "Control field" },
	{ 5040, "4.4", "Read Request header" },
	{ 5040, "4.8", "Terminate header" },
	{ 5040, "5.1", "Write" },
	{ 5040, "5.2.1", "Read Request" },
	{ 5040, "5.2.2", "Read Response" },
	{ 5040, "5.3", "Send" },
	{ 5040, "5.4", "Terminate" },
	{ 5040, "5.5", "Ordering and completions" },
	{ 5040, "6.1", "Read depths" },
	{ 5040, "6.2.1", "Abortive termination" },
	{ 5040, "7.1", "Reporting errors" },
	{ 5040, "7.2", "Checks on incoming messages" },
	{ 5040, "8.1.1", "Security" },

	{ 7306, "", "Atomics and immediate data" },
	{ 7306, "4.1", "Control field" },
	{ 7306, "5.1.1", "Fetch and add" },
	{ 7306, "5.1.2", "Compare and swap" },
	{ 7306, "5.2.1", "Atomic Request" },
	{ 7306, "5.2.2", "Atomic Response" },
	{ 7306, "5.3", "Atomicity" },
	{ 7306, "5.4", "Order of atomics" },
	{ 7306, "6.3", "Immediate data" },
	{ 7306, "8.1", "Local errors" },
	{ 7306, "8.2", "Checks on incoming messages" },
};

/* A section that is not listed has the topic of the one that holds it. */
const char *topic_of(unsigned int rfc, const char *section)
{
	const char *words = "";

	for (const struct topic *t = topics; t < topics + LENGTH_OF(topics); t++) {
		size_t len = strlen(t->section);

		if (t->rfc == rfc && !strncmp(t->section, section, len) &&
		    (!section[len] || section[len] == '.'))
			words = t->words;
	}
	return words;
}
