/* SPDX-License-Identifier: BSD-2-Clause */
/* The port mapper's messages. The input is a length, a datagram of that length, and another. */
#include "fuzz.h"
#include "portmap/message.h"

static bool same_end(const struct portmap_endpoint *a, const struct portmap_endpoint *b)
{
	return a->port == b->port && memcmp(a->host, b->host, sizeof(a->host)) == 0;
}

static void check_rebuilt(const struct portmap_message *message)
{
	uint8_t bytes[PORTMAP_REQUEST_SIZE];
	struct portmap_message again;

	require(!portmap_parse(bytes, portmap_encode(message, bytes), &again));
	require(again.type == message->type && again.ip_version == message->ip_version);
	require(again.time == message->time && again.handle == message->handle);
	require(same_end(&again.listener, &message->listener));
	require(same_end(&again.dialler, &message->dialler));
	require(same_end(&again.real_dialler, &message->real_dialler));
}

static bool parse(const uint8_t *data, size_t length, struct portmap_message *message)
{
	uint8_t *copy = exact_copy(data, length);
	const char *problem = portmap_parse(copy, length, message);

	free(copy);
	require(!problem == ((length == 48 || length == 64) && data[0] < 0x40 &&
			     ((data[0] & 15) == 4 || (data[0] & 15) == 6)));
	if (!problem)
		check_rebuilt(message);
	return !problem;
}

/* A Reject of any Request is no longer than that, and is one that its sender would believe. */
static void check_reject(const struct portmap_message *request, size_t length)
{
	struct portmap_message reject = *request;
	uint8_t bytes[PORTMAP_REQUEST_SIZE];

	reject.type = PORTMAP_REJECT;
	require(portmap_encode(&reject, bytes) <= length);
	require(parse(bytes, PORTMAP_MESSAGE_SIZE, &reject) && portmap_answers(&reject, request));
}

/* This judges the bytes themselves, so that it does not lean on the parser. */
static void check_believed(const uint8_t *answer, const uint8_t *request)
{
	size_t host = (request[0] & 15) == 4 ? 4 : 16;

	require(answer[0] == ((request[0] & 15) | 0x10) || answer[0] == ((request[0] & 15) | 0x30));
	require(memcmp(answer + 6, request + 6, 10 + host) == 0);
	require(memcmp(answer + 32, request + 32, host) == 0);
	require(answer[0] & 0x20 ? memcmp(answer + 4, request + 4, 2) == 0
				 : answer[4] || answer[5]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	size_t wanted = take(&input, 1), length = min(wanted, input.left);
	const uint8_t *second = input.data + length;
	struct portmap_message request, answer;

	if (!parse(input.data, length, &request))
		return 0;
	check_reject(&request, length);
	if (parse(second, input.left - length, &answer) && portmap_answers(&answer, &request))
		check_believed(second, input.data);
	return 0;
}
