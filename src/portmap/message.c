/* SPDX-License-Identifier: BSD-2-Clause */
#include "portmap/message.h"

#include <string.h>

#include "util/bytes.h"

#define VERSION_SHIFT 6
#define TYPE_SHIFT 4
#define TYPE_MASK 0x3
#define IP_VERSION_MASK 0xf

enum offset {
	TIME = PORTMAP_TIME_OFFSET,
	REAL_DIALLER_PORT = 2,
	LISTENER_PORT = 4,
	DIALLER_PORT = 6,
	HANDLE = 8,
	DIALLER_HOST = 16,
	LISTENER_HOST = 32,
	REAL_DIALLER_HOST = 48,
};

static void store_endpoint(const struct portmap_endpoint *endpoint, uint8_t *host, uint8_t *port)
{
	memcpy(host, endpoint->host, PORTMAP_HOST_SIZE);
	store_be16(port, endpoint->port);
}

size_t portmap_encode(const struct portmap_message *message, uint8_t *out)
{
	out[0] = (uint8_t)(message->type << TYPE_SHIFT | message->ip_version);
	out[TIME] = message->time;
	store_be16(out + REAL_DIALLER_PORT, 0);
	store_be64(out + HANDLE, message->handle);
	store_endpoint(&message->listener, out + LISTENER_HOST, out + LISTENER_PORT);
	store_endpoint(&message->dialler, out + DIALLER_HOST, out + DIALLER_PORT);
	if (message->type != PORTMAP_REQUEST)
		return PORTMAP_MESSAGE_SIZE;
	store_endpoint(&message->real_dialler, out + REAL_DIALLER_HOST, out + REAL_DIALLER_PORT);
	return PORTMAP_REQUEST_SIZE;
}

/* iwpmd leaves whatever was on its stack behind an IPv4 address, so those bytes are not kept. */
static struct portmap_endpoint load_endpoint(uint8_t ip_version, const uint8_t *host,
					     const uint8_t *port)
{
	struct portmap_endpoint endpoint = { .port = load_be16(port) };

	memcpy(endpoint.host, host, ip_version == 4 ? 4 : PORTMAP_HOST_SIZE);
	return endpoint;
}

const char *portmap_parse(const uint8_t *data, size_t length, struct portmap_message *message)
{
	uint8_t ip_version;

	if (length != PORTMAP_MESSAGE_SIZE && length != PORTMAP_REQUEST_SIZE)
		return "a port mapper's message has 48 or 64 bytes";
	if (data[0] >> VERSION_SHIFT)
		return "the port mapper's version is not 0";
	ip_version = data[0] & IP_VERSION_MASK;
	if (ip_version != 4 && ip_version != 6)
		return "the IP version is neither 4 nor 6";

	*message = (struct portmap_message){
		.type = (enum portmap_type)(data[0] >> TYPE_SHIFT & TYPE_MASK),
		.ip_version = ip_version,
		.time = data[TIME],
		.handle = load_be64(data + HANDLE),
		.listener = load_endpoint(ip_version, data + LISTENER_HOST, data + LISTENER_PORT),
		.dialler = load_endpoint(ip_version, data + DIALLER_HOST, data + DIALLER_PORT),
	};
	if (message->type == PORTMAP_REQUEST && length == PORTMAP_REQUEST_SIZE)
		message->real_dialler = load_endpoint(ip_version, data + REAL_DIALLER_HOST,
						      data + REAL_DIALLER_PORT);
	return NULL;
}

static bool same_host(const struct portmap_endpoint *a, const struct portmap_endpoint *b)
{
	return memcmp(a->host, b->host, PORTMAP_HOST_SIZE) == 0;
}

bool portmap_answers(const struct portmap_message *answer, const struct portmap_message *request)
{
	if (answer->handle != request->handle || answer->ip_version != request->ip_version ||
	    !same_host(&answer->listener, &request->listener) ||
	    !same_host(&answer->dialler, &request->dialler) ||
	    answer->dialler.port != request->dialler.port)
		return false;
	if (answer->type == PORTMAP_ACCEPT)
		return answer->listener.port != 0;
	return answer->type == PORTMAP_REJECT && answer->listener.port == request->listener.port;
}
