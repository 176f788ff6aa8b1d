/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands that open and close a connection, all at once or frame by frame. */
#include <string.h>

#include "../tester/packets.h"
#include "call.h"

enum {
	KEY_LEN = 16,
	FRAME_HEADER = 20,
	ENHANCED_LEN = 4,
	MAX_FRAME_DATA = UINT16_MAX - ENHANCED_LEN
};

static struct value read_role(const char *word)
{
	static const char *const roles[] = { "responder", "initiator", NULL };

	return (struct value){ .number = choice_of(word, roles) };
}

/* This also sets up the TCP of the connection that is opened next. */
static struct application application_arg(void)
{
	if (!trial_settings.no_agent && agent()->objects_used >= AGENT_OBJECTS)
		script_error("a connection must be among the first %d connections and regions",
			     AGENT_OBJECTS);
	if (trial_settings.packets || given("wrap-after") || given("tcp-window")) {
		wrap_after((uint32_t)number_arg("wrap-after", 0));
		limit_window((uint16_t)number_arg("tcp-window", 0));
	}
	return (struct application){ .ird = (unsigned int)number_arg("ird", 0),
				     .ord = (unsigned int)number_arg("ord", 0),
				     .pd = flag_arg("other-pd"),
				     .data = value_arg("data").bytes,
				     .len = value_arg("data").len,
				     .rejects = flag_arg("reject"),
				     .tcp.mss = (int)number_arg("mss", 0) };
}

static void open_connection(void)
{
	uint8_t flags = (number_arg("crc", 1) ? FLAG_C : 0) | (flag_arg("markers") ? FLAG_M : 0);
	struct conn *c;

	if (given("mss") && flag_arg("role"))
		script_error("mss needs the device as the responder");
	c = open_stream_as(number_arg("role", trial_settings.device_initiates), flags,
			   application_arg());
	/* The buffers of the first Sends are done with, so their numbers can serve again. */
	agent()->objects_used = c->q + 1;
	return_connection(c);
}

static void dial_device(void)
{
	return_connection(dial(application_arg()));
}

static void await_device(void)
{
	return_connection(be_dialled(application_arg()));
}

static void return_frame(const struct frame *frame)
{
	return_object(memcpy(trial_alloc(sizeof(*frame)), frame, sizeof(*frame)));
}

static void send_frame(struct conn *c, struct frame frame)
{
	struct value data = payload_arg(0);
	size_t extra;

	set_fields(&frame, frame_fields);
	extra = frame.flags & FLAG_S && frame.revision > 1 ? ENHANCED_LEN : 0;
	for (const struct param *f = frame_fields; !extra && f->name; f++)
		if (f->offset >= offsetof(struct frame, peer_to_peer) && given(f->name))
			script_error("%s needs an enhanced frame, of revision 2 or more", f->name);
	frame.key = given("key") ? (const char *)value_arg("key").bytes : frame.key;
	frame.data = data.bytes;
	frame.len = data.len;
	frame.length_error = (uint16_t)(number_arg("length", extra + data.len) - extra - data.len);
	frame.withhold = number_arg("cut", 0);
	frame.piece = number_arg("piece", 0);
	if (frame.withhold >= FRAME_HEADER + extra + data.len)
		script_error("cut leaves nothing of the frame");
	flush(c);
	put_frame(c, frame);
	return_frame(&frame);
}

static void send_request(void)
{
	send_frame(peer_arg()->conn, flag_arg("enhanced") ? enhanced_request(0) : plain_request());
}

static void send_reply(void)
{
	struct conn *c = peer_arg()->conn;
	struct frame frame = reply_to(c);

	frame.revision = c->theirs.key ? frame.revision : 1;
	send_frame(c, frame);
}

static void expect_frame(const struct conn *c)
{
	expect_fields("startup.field", &c->theirs, frame_fields);
	if (given("data"))
		expect_frame_data(c, value_arg("data").bytes, value_arg("data").len);
	return_frame(&c->theirs);
}

static void expect_request(void)
{
	const struct conn *c = peer_arg()->conn;

	if (c->link->dialled)
		script_error("the device sends a Request only after be-dialled");
	expect_frame(c);
}

static void expect_reply(void)
{
	struct conn *c = peer_arg()->conn;

	if (!c->link->dialled || c->theirs.key)
		script_error("the device sends one Reply, and only after dial");
	if (!get_reply(c))
		stop("startup.reply", "an MPA Reply", link_silence(c->link));
	if (!given("rejected") && c->theirs.flags & FLAG_R)
		stop("startup.accepted", "a Reply that accepts", "a Reply with the R flag");
	expect_frame(c);
}

static void expect_refusal(void)
{
	struct conn *c = peer_arg()->conn;

	(c->link->dialled ? expect_request_refused : expect_reply_refused)(c);
}

static void expect_told(void)
{
	struct answer news = expect_news(peer_arg()->conn, (enum cm_news)variant());

	if (given("data"))
		expect_private_data(news, value_arg("data").bytes, value_arg("data").len);
}

static void expect_close(void)
{
	expect_closed(peer_arg()->conn);
}

static void have_device_disconnect(void)
{
	disconnect(peer_arg()->conn);
}

static void end_link(void)
{
	struct conn *c = peer_arg()->conn;

	flush(c);
	(variant() == LINK_FIN ? link_fin : link_reset)(c->link);
}

#define DATA_UP_TO(limit)                      \
	{                                      \
		"data", BYTES, .most = (limit) \
	}
#define MSS                                               \
	{                                                 \
		"mss", NUMBER, .least = 88, .most = 32767 \
	}

static const struct param application_params[] = {
	{ "ird", NUMBER, .least = 1, .most = UINT8_MAX },
	{ "ord", NUMBER, .least = 1, .most = UINT8_MAX },
	FLAG("other-pd"),
	DATA_UP_TO(UINT8_MAX),
	{ "wrap-after", NUMBER, .least = 1, .most = INT32_MAX },
	{ "tcp-window", NUMBER, .least = 1, .most = UINT16_MAX },
	{ 0 },
};

static const struct param sent_frame_params[] = {
	{ "key", BYTES, .least = KEY_LEN, .most = KEY_LEN },
	UP_TO("length", UINT16_MAX),
	DATA_UP_TO(MAX_FRAME_DATA),
	UP_TO("len", MAX_FRAME_DATA),
	UP_TO("seed", UINT64_MAX),
	UP_TO("cut", UINT16_MAX),
	{ "piece", NUMBER, .least = 1, .most = UINT16_MAX },
	{ 0 },
};

static const struct param private_data_params[] = { DATA_UP_TO(512), { 0 } };

const struct command startup_commands[] = {
	{ "open", open_connection, CONNECTION,
	  .params = { PARAMS({ "role", WORD, .read = read_role }, FLAG("markers"), FLAG("crc"),
			     MSS),
		      application_params } },
	{ "dial", dial_device, CONNECTION,
	  .params = { application_params, PARAMS(FLAG("reject"), MSS) } },
	{ "be-dialled", await_device, CONNECTION, .params = { application_params } },
	{ "disconnect", have_device_disconnect, .on_connection = true },
	{ "tx request", send_request, FRAME, true, .params = { frame_fields, sent_frame_params } },
	{ "tx reply", send_reply, FRAME, true, .params = { frame_fields, sent_frame_params } },
	{ "tx fin", end_link, .on_connection = true, .variant = LINK_FIN },
	{ "tx reset", end_link, .on_connection = true, .variant = LINK_RESET },
	{ "expect request", expect_request, FRAME, true,
	  .params = { frame_fields, private_data_params } },
	{ "expect reply", expect_reply, FRAME, true,
	  .params = { frame_fields, private_data_params } },
	{ "expect refusal", expect_refusal, .on_connection = true },
	{ "expect requested", expect_told, .on_connection = true, .variant = CM_REQUESTED,
	  .params = { private_data_params } },
	{ "expect established", expect_told, .on_connection = true, .variant = CM_ESTABLISHED,
	  .params = { private_data_params } },
	{ "expect disconnected", expect_told, .on_connection = true, .variant = CM_ENDED },
	{ "expect close", expect_close, .on_connection = true },
	{ 0 },
};
