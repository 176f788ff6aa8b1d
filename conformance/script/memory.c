/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands for the device's memory. */
#include <inttypes.h>
#include <string.h>

#include "call.h"

enum {
	AGENT_MEMORY = 16 << 20,
	GUARDS = 512,
	WORD_LEN = 8
};

static unsigned int rights_arg(void)
{
	return (flag_arg("read") ? READABLE : 0) | (flag_arg("write") ? WRITABLE : 0) |
	       (flag_arg("atomic") ? ATOMIC : 0) | (flag_arg("other-pd") ? OTHER_PD : 0);
}

static void put_content(struct area *area, size_t at, struct value data)
{
	struct region part = slice_of(area->region, at, data.len);

	if (data.len)
		memcpy(area->content + at, data.bytes, data.len);
	store(&part, area->content + at);
}

static void make_region(void)
{
	struct area *area = trial_alloc(sizeof(*area));
	size_t len = number_arg("a length", 0);

	if (agent()->memory_used + len + GUARDS > AGENT_MEMORY)
		script_error("the regions of a script must fit in %d MiB", AGENT_MEMORY >> 20);
	/* The bind would take an earlier request's completion for its own. */
	if (running()->command->on_connection && peer_arg()->conn->unreaped[SEND_QUEUE])
		script_error("expect the completions of the earlier work before binding a window");
	area->region = running()->command->on_connection
			       ? window_of(peer_arg()->conn, len, rights_arg())
			       : region_of(len, rights_arg());
	area->ordinal = agent()->objects_used;
	area->region.content = area->content = script_bytes(len);
	if (flag_arg("fill") || given("seed"))
		put_content(area, 0, (struct value){ .bytes = pattern_arg(len), .len = len });
	return_object(area);
}

static void deregister_region(void)
{
	const struct area *area = object_arg("a region");

	if (area->region.window)
		script_error("a window is not deregistered; use \"post invalidate\"");
	/* The agent's numbers wrap around, so an older one would name another region. */
	if (agent()->objects_used - area->ordinal >= AGENT_OBJECTS)
		script_error("only one of the latest %d regions can be deregistered",
			     AGENT_OBJECTS);
	deregister(area->region);
}

static void store_bytes(void)
{
	struct area *area = object_arg("a region");
	struct value data = value_arg("the bytes");

	put_content(area, place_arg(area, data.len), data);
}

/* Only the device's host knows which bytes a number has there. */
static void learn_word(struct area *area, size_t at)
{
	agent_peek(area->region.offset + at, area->content + at, WORD_LEN);
}

static void store_word(void)
{
	struct area *area = object_arg("a region");
	size_t at = place_arg(area, WORD_LEN);

	agent_do("word off=%zu len=%d set=%" PRIu64, area->region.offset + at, WORD_LEN,
		 number_arg("a number", 0));
	learn_word(area, at);
}

static void expect_word(void)
{
	struct area *area = object_arg("a region");
	size_t at = place_arg(area, WORD_LEN);
	uint64_t got = load_word(area->region, at), expected = number_arg("a number", 0);

	if (!flag_arg("either-order") || got != __builtin_bswap64(expected))
		expect_equal("atomic.result", got, expected);
	learn_word(area, at);
}

void expect_content(struct area *area, size_t at, struct value data)
{
	if (!data.len)
		return;
	expect_memory(area->region, at, data.bytes, data.len);
	memcpy(area->content + at, data.bytes, data.len);
}

static void expect_in_memory(void)
{
	struct area *area = object_arg("a region");
	struct value data = value_arg("the bytes");

	expect_content(area, place_arg(area, data.len), data);
}

static void expect_unchanged(void)
{
	expect_untouched(((struct area *)object_arg("a region"))->region);
}

#define A_NUMBER                                                           \
	{                                                                  \
		"a number", NUMBER, .most = UINT64_MAX, .positional = true \
	}
#define AT UP_TO("at", UINT64_MAX)

static const struct param region_params[] = {
	{ "a length", NUMBER, .least = 1, .most = MAX_BYTES, .positional = true },
	FLAG("read"),
	FLAG("write"),
	FLAG("atomic"),
	FLAG("fill"),
	UP_TO("seed", UINT64_MAX),
	{ 0 },
};

const struct command memory_commands[] = {
	{ "region", make_region, REGION, .params = { region_params, PARAMS(FLAG("other-pd")) } },
	{ "window", make_region, REGION, .on_connection = true, .params = { region_params } },
	{ "deregister", deregister_region, .params = { PARAMS(A_REGION) } },
	{ "store bytes", store_bytes, .params = { PARAMS(A_REGION, THE_BYTES, AT) } },
	{ "store word", store_word, .params = { PARAMS(A_REGION, A_NUMBER, AT) } },
	{ "expect bytes", expect_in_memory, .params = { PARAMS(A_REGION, THE_BYTES, AT) } },
	{ "expect word", expect_word,
	  .params = { PARAMS(A_REGION, A_NUMBER, AT, FLAG("either-order")) } },
	{ "expect untouched", expect_unchanged, .params = { PARAMS(A_REGION) } },
	{ 0 },
};
