/* SPDX-License-Identifier: BSD-2-Clause */
/* The causes of a Terminate, as a script names them. */
#include <stdlib.h>
#include <string.h>

#include "call.h"

static const struct {
	const char *name;
	enum cause cause;
} known_causes[] = {
	{ "local-catastrophic", LOCAL_CATASTROPHIC },
	{ "invalid-stag", INVALID_STAG },
	{ "out-of-bounds", OUT_OF_BOUNDS },
	{ "no-rights", NO_RIGHTS },
	{ "foreign-stag", FOREIGN_STAG },
	{ "to-wrap", TO_WRAP },
	{ "cannot-invalidate", CANNOT_INVALIDATE },
	{ "bad-rdmap-version", BAD_RDMAP_VERSION },
	{ "unexpected-opcode", UNEXPECTED_OPCODE },
	{ "stream-catastrophic", STREAM_CATASTROPHIC },
	{ "operation-cannot-invalidate", OPERATION_CANNOT_INVALIDATE },
	{ "operation-unspecified", OPERATION_UNSPECIFIED },
	{ "ddp-catastrophic", DDP_CATASTROPHIC },
	{ "tagged-invalid-stag", TAGGED_INVALID_STAG },
	{ "tagged-out-of-bounds", TAGGED_OUT_OF_BOUNDS },
	{ "tagged-foreign-stag", TAGGED_FOREIGN_STAG },
	{ "tagged-to-wrap", TAGGED_TO_WRAP },
	{ "tagged-bad-version", TAGGED_BAD_VERSION },
	{ "bad-queue", BAD_QUEUE },
	{ "no-buffer", NO_BUFFER },
	{ "msn-out-of-range", MSN_OUT_OF_RANGE },
	{ "bad-mo", BAD_MO },
	{ "too-long", TOO_LONG },
	{ "untagged-bad-version", UNTAGGED_BAD_VERSION },
	{ "bad-crc", BAD_CRC },
	{ "bad-marker", BAD_MARKER },
	{ "startup-catastrophic", STARTUP_CATASTROPHIC },
	{ "insufficient-ird", INSUFFICIENT_IRD },
	{ "no-matching-rtr", NO_MATCHING_RTR },
};

/* Reads layer/type/code in hexadecimal, as the tester's findings print them. */
static enum cause numbered_cause(const char *word)
{
	static const char hex[] = "0123456789abcdefABCDEF";

	if (strlen(word) != strlen("1/2/05") || strspn(word, hex) != 1 || word[1] != '/' ||
	    strspn(word + 2, hex) != 1 || word[3] != '/' || strspn(word + 4, hex) != 2)
		script_error("expected layer/type/code, such as 1/2/05, not \"%.40s\"", word);
	return (enum cause)(strtoul(word, NULL, 16) << 12 | strtoul(word + 2, NULL, 16) << 8 |
			    strtoul(word + 4, NULL, 16));
}

static enum cause cause_of(const char *word)
{
	const char *names[LENGTH_OF(known_causes) + 1] = { NULL };

	if (strchr(word, '/'))
		return numbered_cause(word);
	if (!*word)
		script_error("a cause is missing; put no blank behind a comma");
	for (size_t i = 0; i < LENGTH_OF(known_causes); i++)
		names[i] = known_causes[i].name;
	return known_causes[choice_of(word, names)].cause;
}

struct value read_causes(const char *word)
{
	enum cause *causes = trial_alloc((strlen(word) + 1) * sizeof(*causes));
	size_t count = 0;

	do {
		size_t len = strcspn(word, ",");

		causes[count++] = cause_of(text("%.*s", (int)len, word));
		word += len;
	} while (*word++);
	return (struct value){ .object = causes, .len = count };
}
