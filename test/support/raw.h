/* SPDX-License-Identifier: BSD-2-Clause */
/* A peer on a plain loopback socket, which sends and expects bytes written as for hex(). */
#ifndef SUPPORT_RAW_H
#define SUPPORT_RAW_H

#include "support/framing.h"
#include "support/work.h"

#define REQUEST "'MPA ID Req Frame'"
#define REPLY "'MPA ID Rep Frame'"
/* The DDP header of a Terminate: untagged and last, queue 2, MSN 1, MO 0. */
#define TERMINATE "41 47 00000000 00000002 00000001 00000000"
#define WRITE_RTR "c1 40 00000000 0000000000000000"

/* The flags of a Request or Reply. */
enum {
	FLAG_M = 0x80,
	FLAG_C = 0x40,
	FLAG_R = 0x20,
	FLAG_S = 0x10
};

struct raw {
	int fd;
	struct framing out, in; /* with CRC and no markers, until a test says otherwise */
	uint32_t probes;
	size_t length; /* the length of the latest ULPDU received */
	uint8_t ulpdu[65536];
	uint8_t fpdu[FRAME_MAX], rebuilt[FRAME_MAX];
};

/* These sockets last until the test ends. */
struct raw *raw_listen(uint16_t *port);
struct raw *raw_accept(struct raw *listener);
struct raw *raw_connect(uint16_t port);
void raw_close(struct raw *raw);
void raw_reset(struct raw *raw);

/* Has @end connect to a new peer, which has not yet read the Request. */
struct raw *raw_responder(struct end *end);
/*
 * Connects a new peer to @end, with @flags, read depths of 16 and a Write RTR, so that every MSN
 * starts at 1. The end's requests go to STag 0x11223344.
 */
struct raw *raw_peer_with(struct end *end, uint8_t flags);
#define raw_peer(end) raw_peer_with(end, FLAG_C)
/*
 * Does the same, but @end is the initiator, on a socket with a steady MSS that has carried other
 * bytes first. The test gets a copy of that socket in @own.
 */
struct raw *raw_peer_by_adoption(struct end *end, struct raw **own);

/* These send and receive bytes as they are, with no MPA framing. */
void raw_put(struct raw *raw, const void *data, size_t length);
void raw_get(struct raw *raw, void *data, size_t length);
void raw_write(struct raw *raw, const char *format, ...) PRINTF_LIKE(2, 3);
#define raw_read(raw, ...) raw_read_at(__FILE__, __LINE__, raw, hex(__VA_ARGS__))
void raw_read_at(const char *file, int line, struct raw *raw, struct bytes wanted);

/* These send and receive one ULPDU each. Receiving checks the padding, markers and CRC. */
void raw_send(struct raw *raw, const char *format, ...) PRINTF_LIKE(2, 3);
void raw_receive(struct raw *raw);
#define raw_expect(raw, ...) \
	(raw_receive(raw), expect_hex((raw)->ulpdu, (raw)->length, __VA_ARGS__))

/* raw_expect_read() receives a Read Request, and returns its sink for raw_respond(). */
struct sink {
	uint32_t stag;
	uint64_t to;
};
struct sink raw_expect_read(struct raw *raw, uint32_t msn, uint32_t size);
/* Sends a whole Read Response. */
void raw_respond(struct raw *raw, struct sink sink, const char *payload);

/*
 * Shows that the end has processed all that was sent, and has nothing to send: the very next FPDU
 * must answer a zero-length Read. The probes use the MSNs of queue 1, starting from 1.
 */
void raw_probe(struct raw *raw);
/*
 * Expects no bytes for a short time. Use it where a probe would change the end's state. It may miss
 * a bug, but it never fails a correct end.
 */
void raw_expect_silence(struct raw *raw);
/* Expects an orderly TCP close with no more bytes before it, and closes this side too. */
void raw_expect_fin(struct raw *raw);
/* Does the same, but accepts a TCP reset too. */
void raw_expect_close(struct raw *raw);

#endif
