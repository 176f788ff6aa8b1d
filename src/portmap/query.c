/* SPDX-License-Identifier: BSD-2-Clause */
#include "portmap/query.h"

#include <errno.h>
#include <stdlib.h>

#include "io/datagram.h"
#include "os/random.h"
#include "portmap/endpoint.h"

/* The first repeats are quick, and each goes to another of the processes that share a host. */
#define QUICK_REPEATS 7
#define QUICK_INTERVAL (30 * OS_MS)
#define SLOW_INTERVAL (250 * OS_MS)
#define SILENCE_REMEMBERED (60 * OS_SECOND)
/* After a short burst, Linux sends a host only one ICMP error a second. */
#define UNREACHABLE_REMEMBERED OS_SECOND

struct portmap_query {
	struct portmap_question question;
	struct portmap_message request;
	struct io_datagram_socket socket;
	struct io_timer timer;
	uint64_t deadline;
	uint32_t repeats;
};

static union os_address mapper_of(const struct portmap_question *question)
{
	union os_address mapper = question->listener;

	os_address_set_port(&mapper, PORTMAP_UDP_PORT);
	return mapper;
}

static int send_message(struct portmap_query *query, const struct portmap_message *message)
{
	uint8_t bytes[PORTMAP_REQUEST_SIZE];
	struct os_datagram datagram = { query->socket.local, mapper_of(&query->question), bytes,
					portmap_encode(message, bytes) };

	return io_datagram_send(&query->socket, &datagram);
}

void portmap_cancel(struct portmap_query *query)
{
	io_timer_stop(query->socket.loop, &query->timer);
	io_datagram_close(&query->socket);
	free(query);
}

static void end(struct portmap_query *query, enum portmap_outcome outcome, uint16_t port)
{
	struct portmap_question question = query->question;

	portmap_cancel(query);
	question.ended(question.owner, outcome, port);
}

static void await_answer(struct portmap_query *query, uint64_t now)
{
	uint64_t interval = query->repeats < QUICK_REPEATS ? QUICK_INTERVAL : SLOW_INTERVAL;

	io_timer_start(query->socket.loop, &query->timer, min(interval, query->deadline - now));
}

static void repeat(struct io_timer *timer)
{
	struct portmap_query *query = container_of(timer, struct portmap_query, timer);
	uint64_t now = os_now();

	query->request.time = (uint8_t)(query->repeats++ % QUICK_REPEATS + 1);
	if (now >= query->deadline)
		end(query, PORTMAP_SILENT, query->request.listener.port);
	else if (send_message(query, &query->request) == -ECONNREFUSED)
		end(query, PORTMAP_UNREACHABLE, query->request.listener.port);
	else
		await_answer(query, now);
}

/* The socket is connected, so the system has checked where the datagram came from. */
static void received(struct io_datagram_socket *socket, const struct os_datagram *datagram, int err)
{
	struct portmap_query *query = container_of(socket, struct portmap_query, socket);
	struct portmap_message answer;

	if (err) {
		end(query, PORTMAP_UNREACHABLE, query->request.listener.port);
		return;
	}
	if (portmap_parse(datagram->data, datagram->length, &answer) ||
	    !portmap_answers(&answer, &query->request))
		return;
	if (answer.type == PORTMAP_ACCEPT) {
		answer.type = PORTMAP_ACK;
		send_message(query, &answer);
	}
	end(query, answer.type == PORTMAP_REJECT ? PORTMAP_REJECTED : PORTMAP_ACCEPTED,
	    answer.listener.port);
}

static int send_first_request(struct portmap_query *query)
{
	const struct portmap_question *question = &query->question;
	struct portmap_message *request = &query->request;
	int err = os_random(&request->handle, sizeof(request->handle));

	if (err)
		return err;
	request->type = PORTMAP_REQUEST;
	request->ip_version = portmap_ip_version(&question->listener);
	request->listener = portmap_endpoint_of(&question->listener);
	request->dialler = request->real_dialler = portmap_endpoint_of(&query->socket.local);
	request->dialler.port = os_address_port(&question->dialler);
	request->real_dialler.port = question->real_dialler_port;
	return send_message(query, request);
}

int portmap_ask(struct portmap *portmap, const struct portmap_question *question,
		struct portmap_query **query)
{
	struct portmap_query *made = calloc(1, sizeof(*made));
	union os_address mapper = mapper_of(question);
	uint64_t now = os_now();
	int err;

	if (!made)
		return -ENOMEM;
	made->question = *question;
	io_timer_init(&made->timer, repeat);
	err = io_datagram_open(&made->socket, portmap->loop,
			       os_datagram_connect(&question->dialler, &mapper), received);
	if (err) {
		free(made);
		return err;
	}
	err = send_first_request(made);
	if (err) {
		portmap_cancel(made);
		return err;
	}
	made->deadline = now + question->patience;
	await_answer(made, now);
	*query = made;
	return 0;
}

static struct portmap_absence *find_absence(struct portmap *portmap, const union os_address *host)
{
	for (size_t i = 0; i < ARRAY_SIZE(portmap->absences); i++)
		if (portmap->absences[i].expiry &&
		    portmap_same_host(&portmap->absences[i].host, host))
			return &portmap->absences[i];
	return NULL;
}

static struct portmap_absence *first_to_expire(struct portmap *portmap)
{
	struct portmap_absence *first = portmap->absences;

	for (size_t i = 1; i < ARRAY_SIZE(portmap->absences); i++)
		if (portmap->absences[i].expiry < first->expiry)
			first = &portmap->absences[i];
	return first;
}

void portmap_remember(struct portmap *portmap, const union os_address *host,
		      enum portmap_outcome outcome)
{
	uint64_t time = outcome == PORTMAP_SILENT ? SILENCE_REMEMBERED : UNREACHABLE_REMEMBERED;

	portmap_forget(portmap, host);
	*first_to_expire(portmap) = (struct portmap_absence){ *host, os_now() + time };
}

void portmap_forget(struct portmap *portmap, const union os_address *host)
{
	struct portmap_absence *absence = find_absence(portmap, host);

	if (absence)
		absence->expiry = 0;
}

bool portmap_is_absent(struct portmap *portmap, const union os_address *host)
{
	const struct portmap_absence *absence = find_absence(portmap, host);

	return absence && os_now() < absence->expiry;
}
