/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A Request gets one answer, which is no longer than itself, and nothing else gets any. A dialler
 * repeats its Request if the answer is lost, so an Accept is never repeated and needs no Ack.
 */
#include "portmap/responder.h"

#include <errno.h>
#include <stdlib.h>

#include "io/datagram.h"
#include "portmap/endpoint.h"

#define MAX_NOTES 256
#define NOTE_LIFETIME (10 * OS_SECOND)

_Static_assert(IO_DATAGRAM_MAX > PORTMAP_REQUEST_SIZE, "a datagram that is cut must not parse");

struct portmap_responder {
	struct portmap *portmap;
	struct list link;
	uint32_t users;
	struct io_datagram_socket socket;
};

/* A note tells the listener, which may be another process's, a coming dialler's nominal port. */
struct note {
	struct list link;
	struct portmap_entry entry;
	union os_address real;
	uint64_t expiry;
};

static void drop_note(struct portmap *portmap, struct note *note)
{
	portmap_withdraw(&portmap->registry, &note->entry);
	list_remove(&note->link);
	portmap->note_count--;
	free(note);
}

static void expire_notes(struct io_timer *timer)
{
	struct portmap *portmap = container_of(timer, struct portmap, note_timer);
	uint64_t now = os_now();

	list_for_each(link, &portmap->notes) {
		struct note *note = container_of(link, struct note, link);

		if (note->expiry > now) {
			io_timer_start(portmap->loop, timer, note->expiry - now);
			return;
		}
		drop_note(portmap, note);
	}
}

static void add_note(struct portmap *portmap, const struct portmap_claim *claim)
{
	struct note *note = calloc(1, sizeof(*note));

	if (!note || portmap_register(&portmap->registry, &note->entry, claim)) {
		free(note);
		return;
	}
	note->real = claim->address;
	note->expiry = os_now() + NOTE_LIFETIME;
	list_append(&portmap->notes, &note->link);
	if (++portmap->note_count > MAX_NOTES)
		drop_note(portmap, list_first(&portmap->notes, struct note, link));
	portmap->note_timer.expired = expire_notes;
	if (!io_timer_armed(&portmap->note_timer))
		io_timer_start(portmap->loop, &portmap->note_timer, NOTE_LIFETIME);
}

/* A host is believed only about its own ports, and its latest word holds. */
static void note_dialler(struct portmap *portmap, const struct portmap_message *request,
			 const union os_address *source)
{
	struct portmap_claim claim = { .use = PORTMAP_DIALLING,
				       .address = *source,
				       .other_port = request->dialler.port };
	uint16_t real_port = request->real_dialler.port;

	if (!real_port || !portmap_is_on(&request->real_dialler, source) ||
	    !portmap_is_on(&request->dialler, source))
		return;
	os_address_set_port(&claim.address, real_port);
	list_for_each(link, &portmap->notes) {
		struct note *note = container_of(link, struct note, link);

		if (os_address_port(&note->real) == real_port &&
		    portmap_same_host(&note->real, source))
			drop_note(portmap, note);
	}
	if (claim.other_port && claim.other_port != real_port)
		add_note(portmap, &claim);
}

/* Returns 0 unless the Request is for a listener at the very address that it was sent to. */
static uint16_t find_listener(struct portmap *portmap, const struct portmap_message *request,
			      union os_address asked)
{
	if (request->ip_version != portmap_ip_version(&asked) ||
	    !portmap_is_on(&request->listener, &asked))
		return 0;
	os_address_set_port(&asked, request->listener.port);
	return portmap_look_up(&portmap->registry, PORTMAP_LISTENING, &asked);
}

static void received(struct io_datagram_socket *socket, const struct os_datagram *datagram, int err)
{
	struct portmap *portmap = container_of(socket, struct portmap_responder, socket)->portmap;
	uint8_t bytes[PORTMAP_REQUEST_SIZE];
	struct portmap_message message;
	uint16_t real_port;

	if (err || portmap_parse(datagram->data, datagram->length, &message) ||
	    message.type != PORTMAP_REQUEST)
		return;
	real_port = find_listener(portmap, &message, datagram->local);
	if (real_port) {
		note_dialler(portmap, &message, &datagram->peer);
		message.listener.port = real_port;
	}
	message.type = real_port ? PORTMAP_ACCEPT : PORTMAP_REJECT;
	io_datagram_send(socket, &(struct os_datagram){ datagram->local, datagram->peer, bytes,
							portmap_encode(&message, bytes) });
}

int portmap_respond(struct portmap *portmap, const union os_address *address,
		    struct portmap_responder **responder)
{
	union os_address own = *address;
	struct portmap_responder *made;
	int err;

	list_for_each(link, &portmap->responders) {
		made = container_of(link, struct portmap_responder, link);
		if (portmap_same_host(&made->socket.local, address)) {
			made->users++;
			*responder = made;
			return 0;
		}
	}
	made = calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	os_address_set_port(&own, PORTMAP_UDP_PORT);
	/* Our diallers count their repeats in the time field, so as to pass a stopped process. */
	err = io_datagram_open(&made->socket, portmap->loop,
			       os_datagram_serve(&own, PORTMAP_TIME_OFFSET), received);
	if (err) {
		free(made);
		return err;
	}
	made->portmap = portmap;
	made->users = 1;
	list_append(&portmap->responders, &made->link);
	*responder = made;
	return 0;
}

void portmap_stop_responding(struct portmap_responder *responder)
{
	struct portmap *portmap;

	if (!responder || --responder->users)
		return;
	portmap = responder->portmap;
	io_datagram_close(&responder->socket);
	list_remove(&responder->link);
	free(responder);
	if (!list_empty(&portmap->responders))
		return;
	io_timer_stop(portmap->loop, &portmap->note_timer);
	list_for_each(link, &portmap->notes)
		drop_note(portmap, container_of(link, struct note, link));
}
