/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A peer sends well-framed random segments that name real STags, at offsets near their limits. A
 * model, which shares no code with src/, says which bytes each segment changes, what answers it,
 * and which Terminate is due. The test goes on until it has seen every outcome, and fails if it
 * cannot reach one.
 */
#include "support/raw.h"

#include <inttypes.h>
#include <stdio.h>

#define MEMORY_SIZE (8 * KIB)
/* The size of each buffer. The bytes between the buffers are guards, which must never change. */
#define BUFFER_SIZE 64
#define BUFFER_SPACING 512
#define MIN_CONNECTIONS 200
#define MAX_CONNECTIONS 20000

enum operation {
	WRITE,
	READ,
	FETCH_ADD,
	ACCESSES
};

enum access_outcome {
	AT_FIRST_BYTE,
	TO_LAST_BYTE,
	INSIDE,
	UNKNOWN_STAG, /* This and all that follow are denials. */
	INVALIDATED,
	OTHER_PD,
	OTHER_STREAM,
	NO_RIGHT,
	WRAPS,
	ONE_BYTE_BEFORE,
	ONE_BYTE_BEYOND,
	OUTSIDE,
	ACCESS_OUTCOMES
};

enum other_outcome {
	ZERO_LENGTH,
	MISALIGNED,
	SEND_PLACED,
	SEND_FILLS_RECEIVE,
	SEND_ONE_BYTE_TOO_LONG,
	SEND_MO_BEYOND,
	SEND_INVALIDATES,
	SEND_CANNOT_INVALIDATE,
	BAD_DDP_VERSION,
	BAD_QN,
	BAD_MSN,
	BAD_RDMAP_VERSION,
	BAD_OPCODE,
	OTHER_OUTCOMES
};

/* DDP denies a Write (RFC 5041 7.2). RDMAP denies a Read or an atomic (RFC 5040 figure 9). */
static const struct {
	uint16_t ddp, rdmap;
} causes[ACCESS_OUTCOMES] = {
	[UNKNOWN_STAG] = { 0x1100, 0x0100 },	[INVALIDATED] = { 0x1100, 0x0100 },
	[OTHER_PD] = { 0x1102, 0x0103 },	[OTHER_STREAM] = { 0x1102, 0x0103 },
	[NO_RIGHT] = { 0x1100, 0x0102 },	[WRAPS] = { 0x1103, 0x0104 },
	[ONE_BYTE_BEFORE] = { 0x1101, 0x0101 }, [ONE_BYTE_BEYOND] = { 0x1101, 0x0101 },
	[OUTSIDE] = { 0x1101, 0x0101 },
};

/* The STags before FIRST_UNUSABLE are valid on the connection when it starts. */
enum target_name {
	WRITABLE,
	READ_ONLY,
	WRITE_ONLY,
	ZERO_BASED,
	AT_THE_TOP, /* Its offsets end just below 2^64. */
	WINDOW,
	FIRST_UNUSABLE,
	REVOKED_WINDOW = FIRST_UNUSABLE,
	IN_OTHER_PD,
	FOR_OTHER_QP,
	WRONG_KEY,
	TARGETS,
	RECEIVE = TARGETS /* This buffer has no STag that the peer knows. */
};

struct target {
	uint32_t stag;
	uint64_t base;
	uint32_t access;
	enum access_outcome denial; /* what every access meets, or 0 if the STag is usable */
};

struct model {
	uint64_t random;
	bool seen_access[ACCESSES][ACCESS_OUTCOMES];
	bool seen[OTHER_OUTCOMES];

	/* The rest starts afresh with each connection. */
	struct end *end;
	struct raw *raw;
	struct target targets[TARGETS];
	uint32_t sends, atomics;
	uint8_t memory[MEMORY_SIZE]; /* what the end's memory must hold */
};

static size_t position(enum target_name name)
{
	return (size_t)BUFFER_SPACING * (1 + name);
}

static uint32_t pick(struct model *model, uint32_t least, uint32_t most)
{
	return random_in(&model->random, least, most);
}

#define register_target(model, name, ...) \
	register_target_with(model, name, (struct rnic_mr_attr){ __VA_ARGS__ })
static void register_target_with(struct model *model, enum target_name name,
				 struct rnic_mr_attr attr)
{
	attr.addr = model->end->memory + position(name);
	attr.length = BUFFER_SIZE;
	attr.access |= RNIC_ACCESS_LOCAL_WRITE;
	model->targets[name] = (struct target){ rnic_mr_stag(add_region_with(model->end, attr)),
						attr.base, attr.access, .denial = 0 };
}

static void bind_target(struct model *model, enum target_name name)
{
	uint32_t stag = bind_window(model->end, add_window(model->end, RNIC_MW_TYPE_2),
				    position(name), BUFFER_SIZE, REMOTE_ACCESS);

	model->targets[name] =
		(struct target){ stag, BASE + position(name), REMOTE_ACCESS, .denial = 0 };
}

static void add_targets(struct model *model)
{
	struct end *end = model->end, *other = open_end(.beside = end);
	struct target *targets = model->targets;

	register_target(model, WRITABLE, .base = BASE, .access = REMOTE_ACCESS);
	register_target(model, READ_ONLY, .base = BASE, .access = RNIC_ACCESS_REMOTE_READ);
	register_target(model, WRITE_ONLY, .base = BASE, .access = RNIC_ACCESS_REMOTE_WRITE);
	register_target(model, ZERO_BASED, .access = REMOTE_ACCESS | RNIC_ACCESS_ZERO_BASED);
	register_target(model, AT_THE_TOP, .base = UINT64_MAX - BUFFER_SIZE - 7,
			.access = REMOTE_ACCESS);
	register_target(model, IN_OTHER_PD, .base = BASE, .access = REMOTE_ACCESS,
			.pd = add_pd(end));
	register_target(model, FOR_OTHER_QP, .base = BASE, .access = REMOTE_ACCESS,
			.qp_num = rnic_qp_num(other->qp));
	bind_target(model, WINDOW);
	bind_target(model, REVOKED_WINDOW);
	perform(end, RNIC_WR_LOCAL_INV, .invalidate = targets[REVOKED_WINDOW].stag);
	targets[WRONG_KEY] = targets[WRITABLE];
	targets[WRONG_KEY].stag ^= pick(model, 1, 0xff);

	targets[REVOKED_WINDOW].denial = INVALIDATED;
	targets[IN_OTHER_PD].denial = OTHER_PD;
	targets[FOR_OTHER_QP].denial = OTHER_STREAM;
	targets[WRONG_KEY].denial = UNKNOWN_STAG;
}

static void open_connection(struct model *model)
{
	model->end = open_end(.size = MEMORY_SIZE);
	fill(model->memory, MEMORY_SIZE, random_next(&model->random));
	memcpy(model->end->memory, model->memory, MEMORY_SIZE);
	model->raw = raw_peer(model->end);
	model->sends = model->atomics = 0;
	add_targets(model);
	post_recv(model->end, 0, position(RECEIVE), BUFFER_SIZE);
}

/* Returns an offset at which @length bytes lie near one of the limits, on either side of it. */
static uint64_t pick_offset(struct model *model, uint64_t base, uint32_t length)
{
	uint64_t nudge = (uint64_t)pick(model, 0, 2) - 1;

	switch (pick(model, 0, 9)) {
	case 0:
		return UINT64_MAX - length + nudge;
	case 1:
		return base + (1ULL << pick(model, 6, 63)); /* inside, if high bits were dropped */
	case 2:
	case 3:
	case 4:
		return base + nudge;
	case 5:
	case 6:
	case 7:
		return base + BUFFER_SIZE - length + nudge;
	default:
		return base + 4ULL * pick(model, 0, BUFFER_SIZE / 4);
	}
}

static enum access_outcome judge(const struct target *target, enum operation operation, uint64_t to,
				 uint32_t length)
{
	static const uint32_t needs[] = { [WRITE] = RNIC_ACCESS_REMOTE_WRITE,
					  [READ] = RNIC_ACCESS_REMOTE_READ,
					  [FETCH_ADD] = RNIC_ACCESS_REMOTE_ATOMIC };
	uint64_t limit = target->base + BUFFER_SIZE;

	if (target->denial)
		return target->denial;
	if (!(target->access & needs[operation]))
		return NO_RIGHT;
	if (length > UINT64_MAX - to)
		return WRAPS;
	if (to < target->base)
		return to + 1 == target->base && to + length <= limit ? ONE_BYTE_BEFORE : OUTSIDE;
	if (to + length > limit)
		return to + length == limit + 1 ? ONE_BYTE_BEYOND : OUTSIDE;
	if (to == target->base)
		return AT_FIRST_BYTE;
	return to + length == limit ? TO_LAST_BYTE : INSIDE;
}

static void send_segment(struct model *model, struct bytes header, const uint8_t *payload,
			 size_t length)
{
	struct raw *raw = model->raw;

	memcpy(header.data + header.length, payload, length);
	raw_put(raw, raw->fpdu, frame(&raw->out, header.data, header.length + length, raw->fpdu));
}

static void expect_read_response(struct model *model, const uint8_t *source, uint32_t length)
{
	raw_receive(model->raw);
	expect_eq(model->raw->length, 14 + length);
	expect_hex(model->raw->ulpdu, 14, "c1 42 11223344 0000000000000100");
	expect_same(model->raw->ulpdu + 14, source, length);
}

static void expect_fetch_add(struct model *model, uint8_t *target, uint64_t addend)
{
	uint64_t value;

	memcpy(&value, target, sizeof(value));
	raw_expect(model->raw, "41 4b 00000000 00000003 %08x 00000000 0000002a %016" PRIx64,
		   ++model->atomics, value);
	value += addend;
	memcpy(target, &value, sizeof(value));
}

/* Each try_ function sends one segment. It returns the cause of the Terminate that is due, or 0. */
static uint16_t try_access(struct model *model, enum operation operation)
{
	enum target_name name =
		pick(model, 0, pick(model, 0, 1) ? FIRST_UNUSABLE - 1 : TARGETS - 1);
	const struct target *target = &model->targets[name];
	uint32_t length = operation == FETCH_ADD ? 8 : pick(model, 0, BUFFER_SIZE + 1);
	uint64_t to = pick_offset(model, target->base, length);
	uint64_t data = random_next(&model->random);
	enum access_outcome outcome = judge(target, operation, to, length);
	uint8_t payload[BUFFER_SIZE + 1], *bytes = model->memory;
	struct raw *raw = model->raw;

	fill(payload, length, data);
	/* Reads and atomics share queue 1 with raw_probe(), which counts its MSNs. */
	if (operation == WRITE)
		send_segment(model, hex("c1 40 %08x %016" PRIx64, target->stag, to), payload,
			     length);
	else if (operation == READ)
		raw_send(raw,
			 "41 41 00000000 00000001 %08x 00000000 11223344 0000000000000100"
			 "%08x %08x %016" PRIx64,
			 ++raw->probes, length, target->stag, to);
	else
		raw_send(raw,
			 "41 4a 00000000 00000001 %08x 00000000 00000000 0000002a"
			 "%08x %016" PRIx64 " %016" PRIx64 " 00*16 ff*8",
			 ++raw->probes, target->stag, to, data);

	if (!length) {
		/* RFC 5041 5.2, RFC 5040 5.2.1: the STag and offset of no bytes are not checked. */
		model->seen[ZERO_LENGTH] |= outcome >= UNKNOWN_STAG;
	} else if (outcome >= UNKNOWN_STAG) {
		model->seen_access[operation][outcome] = true;
		return operation == WRITE ? causes[outcome].ddp : causes[outcome].rdmap;
	} else if (operation == FETCH_ADD && to % 8) {
		model->seen[MISALIGNED] = true;
		return 0x0207;
	} else {
		model->seen_access[operation][outcome] = true;
		bytes += position(name) + (to - target->base);
	}

	if (operation == WRITE)
		memcpy(bytes, payload, length);
	else if (operation == READ)
		expect_read_response(model, bytes, length);
	else
		expect_fetch_add(model, bytes, data);
	return 0;
}

static uint16_t refused(struct model *model, enum other_outcome outcome, uint16_t cause)
{
	model->seen[outcome] = true;
	return cause;
}

/* Sends a whole Send, which may invalidate an STag, or a segment from the middle of one. */
static uint16_t try_send(struct model *model)
{
	bool last = pick(model, 0, 1), invalidates = last && pick(model, 0, 1);
	enum target_name name = pick(model, 0, 1) ? WINDOW : pick(model, 0, TARGETS - 1);
	struct target *target = &model->targets[name];
	uint32_t length = pick(model, last ? BUFFER_SIZE - 4 : 1, BUFFER_SIZE + 1);
	/* An MO has 32 bits, so the offsets near 2^64 become offsets near 2^32. */
	uint32_t mo = last ? 0 : (uint32_t)pick_offset(model, 0, length);
	uint8_t payload[BUFFER_SIZE + 1];

	fill(payload, length, random_next(&model->random));
	send_segment(model,
		     hex("%02x %02x %08x 00000000 %08x %08x", last ? 0x41 : 0x01,
			 invalidates ? 0x44 : 0x43, invalidates ? target->stag : 0,
			 model->sends + 1, mo),
		     payload, length);

	if (mo > BUFFER_SIZE)
		return refused(model, SEND_MO_BEYOND, 0x1204);
	if (mo + length > BUFFER_SIZE) {
		model->seen[SEND_ONE_BYTE_TOO_LONG] |= mo + length == BUFFER_SIZE + 1;
		return 0x1205;
	}
	if (invalidates) {
		/* RFC 5040 8.1.1: a peer may invalidate only an STag that is its stream's alone. */
		if (name != WINDOW || target->denial)
			return refused(model, SEND_CANNOT_INVALIDATE, 0x0109);
		target->denial = INVALIDATED;
		model->seen[SEND_INVALIDATES] = true;
	}
	model->seen[mo + length == BUFFER_SIZE ? SEND_FILLS_RECEIVE : SEND_PLACED] = true;
	memcpy(model->memory + position(RECEIVE) + mo, payload, length);
	if (last) {
		expect_recv(model->end, model->sends++, length);
		post_recv(model->end, model->sends, position(RECEIVE), BUFFER_SIZE);
	}
	return 0;
}

/* Sends a Write or a Send that would be placed, but for one wrong field in its header. */
static uint16_t try_bad_header(struct model *model)
{
	enum other_outcome flaw = pick(model, BAD_DDP_VERSION, BAD_OPCODE);
	bool tagged = flaw != BAD_QN && flaw != BAD_MSN && pick(model, 0, 1);
	uint32_t qn = flaw == BAD_QN ? 4U << pick(model, 0, 29) : 0;
	uint32_t msn = (model->sends + 1) ^ (flaw == BAD_MSN ? 1U << pick(model, 0, 31) : 0);
	struct bytes header =
		tagged ? hex("c1 40 %08x %016llx", model->targets[WRITABLE].stag, BASE)
		       : hex("41 43 00000000 %08x %08x 00000000", qn, msn);
	uint16_t cause = flaw == BAD_QN ? 0x1201 : 0x1203;
	uint8_t payload[8];

	if (flaw == BAD_DDP_VERSION) {
		header.data[0] ^= pick(model, 1, 3);
		cause = tagged ? 0x1104 : 0x1206;
	} else if (flaw == BAD_RDMAP_VERSION) {
		header.data[1] ^= pick(model, 2, 3) << 6;
		cause = 0x0205;
	} else if (flaw == BAD_OPCODE) {
		/* The opcode is reserved, or belongs to the other buffer model. */
		header.data[1] = 0x40 | (pick(model, 0, 1) ? pick(model, 12, 15) : tagged ? 3 : 0);
		cause = 0x0206;
	}
	fill(payload, sizeof(payload), random_next(&model->random));
	send_segment(model, header, payload, sizeof(payload));
	return refused(model, flaw, cause);
}

static uint16_t try_segment(struct model *model)
{
	uint32_t choice = pick(model, 0, 14);

	if (choice < 12)
		return try_access(model, choice % ACCESSES);
	return choice < 14 ? try_send(model) : try_bad_header(model);
}

/* The queries take the device's lock, which shows ThreadSanitizer the order of the accesses. */
static void expect_memory(struct model *model)
{
	counters(model->end);
	expect_same(model->end->memory, model->memory, MEMORY_SIZE);
	counters(model->end);
}

static void run_connection(struct model *model)
{
	uint16_t cause;

	open_connection(model);
	while (!(cause = try_segment(model))) {
		raw_probe(model->raw);
		expect_memory(model);
	}
	raw_receive(model->raw);
	expect_hex(model->raw->ulpdu, 20, TERMINATE "%04x", cause);
	raw_expect_close(model->raw);
	expect_terminate(model->end, true, cause);
	expect_memory(model);
	run_deferred();
}

/* Returns the name of an outcome that no segment has had yet, or NULL. */
static const char *unseen_outcome(const struct model *model)
{
	static char name[64];

	for (int operation = 0; operation < ACCESSES; operation++) {
		for (int outcome = 0; outcome < ACCESS_OUTCOMES; outcome++) {
			if (model->seen_access[operation][outcome])
				continue;
			snprintf(name, sizeof(name), "access_outcome %d of operation %d", outcome,
				 operation);
			return name;
		}
	}
	for (int outcome = 0; outcome < OTHER_OUTCOMES; outcome++) {
		if (model->seen[outcome])
			continue;
		snprintf(name, sizeof(name), "other_outcome %d", outcome);
		return name;
	}
	return NULL;
}

TEST(segments_change_only_what_they_may)
{
	struct model model = { .random = choose_seed() };

	for (int count = 0; count < MIN_CONNECTIONS || unseen_outcome(&model); count++) {
		if (count == MAX_CONNECTIONS)
			fail_test("no segment reached %s", unseen_outcome(&model));
		run_connection(&model);
	}
}

/* All but the version fields are random here, so each segment fails one of the first checks. */
TEST(noise_ends_the_connection_and_changes_nothing)
{
	uint64_t state = choose_seed();

	for (int round = 0; round < 50; round++) {
		struct end *end = open_end(.options = "recv-wait=0");
		struct raw *raw = raw_peer(end);
		uint8_t ulpdu[80];

		fill(ulpdu, sizeof(ulpdu), random_next(&state));
		ulpdu[0] = (ulpdu[0] & 0xfc) | 1;
		ulpdu[1] = (ulpdu[1] & 0x3f) | 0x40;
		raw_put(raw, raw->fpdu,
			frame(&raw->out, ulpdu, random_in(&state, 19, 80), raw->fpdu));
		shutdown(raw->fd, SHUT_WR);
		expect_disconnected(end, -ECONNABORTED);
		expect(is_zero(end->memory, 64 * KIB));
		run_deferred();
	}
}
