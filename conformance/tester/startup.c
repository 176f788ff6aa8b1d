/* SPDX-License-Identifier: BSD-2-Clause */
#include "startup.h"

#include <string.h>

#include "octets.h"
#include "segment.h"

enum {
	KEY_LEN = 16,
	HEADER_LEN = 20,
	ENHANCED_LEN = 4,
	MAX_PRIVATE_DATA = 512,
	SLICE_MS = 20
};

static const struct rule key_rule = { "startup.key", "5044/7.1.1", MUST };
static const struct rule reserved_rule = { "startup.reserved", "5044/7.1.1", MUST };
static const struct rule length_rule = { "startup.length", "5044/7.1.1", MUST };
static const struct rule revision_rule = { "startup.revision", "6581/6", MUST };

struct frame plain_request(void)
{
	return (struct frame){ .key = REQUEST_KEY, .flags = FLAG_C, .revision = 1 };
}

struct frame enhanced_request(unsigned int rtr)
{
	return (struct frame){ .key = REQUEST_KEY,
			       .flags = FLAG_C | FLAG_S,
			       .revision = 2,
			       .peer_to_peer = rtr,
			       .rtr = rtr,
			       .ird = DEFAULT_DEPTH,
			       .ord = ird_up_to(DEFAULT_DEPTH) };
}

struct frame reply_to(const struct conn *c)
{
	const struct frame *asked = &c->theirs;
	/*
	 * The Reply allows one RTR, so the first FPDU is known. A Write is best: it has no answer.
	 */
	unsigned int rtr = asked->rtr & RTR_WRITE ? RTR_WRITE : asked->rtr & -asked->rtr;

	return (struct frame){ .key = REPLY_KEY,
			       .flags = FLAG_C | (asked->flags & FLAG_S),
			       .revision = asked->revision,
			       .peer_to_peer = asked->peer_to_peer,
			       .rtr = asked->peer_to_peer ? rtr : 0,
			       .ird = asked->ord,
			       .ord = asked->ird };
}

static void note_frame(struct conn *c, const char *verb, const uint8_t *bytes, size_t len)
{
	bool keyed = len > KEY_LEN &&
		     (!memcmp(bytes, REQUEST_KEY, KEY_LEN) || !memcmp(bytes, REPLY_KEY, KEY_LEN));

	if (keyed)
		transcribe("%s \"%.16s\" %s", verb, (const char *)bytes,
			   hex_text(bytes + KEY_LEN, len - KEY_LEN));
	else
		transcribe("%s %s", verb, hex_text(bytes, len));
	/* RFC 5044 7.1.1: either C turns CRCs on; each M speaks for what its sender receives. */
	c->crc = (c->ours.flags | c->theirs.flags) & FLAG_C;
	c->markers_in = c->ours.flags & FLAG_M;
	c->markers_out = c->theirs.flags & FLAG_M;
}

void put_frame(struct conn *c, struct frame f)
{
	size_t extra = f.flags & FLAG_S && f.revision > 1 ? ENHANCED_LEN : 0;
	size_t len = HEADER_LEN + extra + f.len - f.withhold, piece = f.piece ? f.piece : len;
	uint8_t *bytes = trial_alloc(HEADER_LEN + ENHANCED_LEN + f.len), *at;

	memcpy(bytes, f.key, KEY_LEN);
	at = pack(pack(pack(bytes + KEY_LEN, 1, f.flags), 1, f.revision), 2,
		  extra + f.len + f.length_error);
	if (extra) {
		at = pack(at, 2, f.peer_to_peer << 15 | !!(f.rtr & RTR_SEND) << 14 | f.ird);
		at = pack(at, 2, !!(f.rtr & RTR_WRITE) << 15 | !!(f.rtr & RTR_READ) << 14 | f.ord);
	}
	if (f.len)
		memcpy(at, f.data, f.len);
	c->ours = f;
	note_frame(c, "sent", bytes, len);
	for (size_t done = 0; done < len; done += piece) {
		pause_ms(done ? 2 : 0);
		link_send(c->link, bytes + done, smaller(piece, len - done));
	}
}

static void read_enhanced_data(struct frame *f)
{
	uint64_t first, second;

	judge(&revision_rule, f->revision >= 2, "revision 2 or more with the S flag",
	      text("revision %u", f->revision));
	if (!judge(&length_rule, f->len >= ENHANCED_LEN,
		   "four bytes of IRD and ORD with the S flag", text("%zu bytes", f->len)))
		return;
	first = unpack(f->data, 2);
	second = unpack(f->data + 2, 2);
	f->peer_to_peer = first & 0x8000;
	f->rtr = (first & 0x4000 ? RTR_SEND : 0) | (second & 0x8000 ? RTR_WRITE : 0) |
		 (second & 0x4000 ? RTR_READ : 0);
	f->ird = first & 0x3fff;
	f->ord = second & 0x3fff;
	f->data += ENHANCED_LEN;
	f->len -= ENHANCED_LEN;
}

static bool get_frame(struct conn *c, const char *key)
{
	struct link *link = c->link;
	size_t len;

	if (!link_wait(link, HEADER_LEN, patience()))
		return false;
	judge_bytes(&key_rule, link->in, (const uint8_t *)key, KEY_LEN);
	len = unpack(link->in + 18, 2);
	judge(&length_rule, len <= MAX_PRIVATE_DATA, "at most 512 bytes of private data",
	      text("%zu", len));
	if (!link_wait(link, HEADER_LEN + len, patience()))
		return false;
	c->theirs = (struct frame){ .key = key,
				    .flags = link->in[16],
				    .revision = link->in[17],
				    .data = link->in + HEADER_LEN,
				    .len = len };
	note_frame(c, "came", link->in, HEADER_LEN + len);
	link_consume(link, HEADER_LEN + len);
	judge_equal(&reserved_rule, c->theirs.flags & FLAGS_RESERVED, 0);
	if (c->theirs.flags & FLAG_S)
		read_enhanced_data(&c->theirs);
	return true;
}

static enum cm_news news_in(struct answer event)
{
	static const char *const names[] = {
		[CM_ROUTED] = "ROUTE_RESOLVED",
		[CM_REQUESTED] = "CONNECT_REQUEST",
		[CM_ESTABLISHED] = "ESTABLISHED",
		[CM_ENDED] =
			"DISCONNECTED REJECTED UNREACHABLE CONNECT_ERROR ADDR_ERROR ROUTE_ERROR",
	};
	const char *name = answer_word(event, "event");
	enum cm_news news = CM_ROUTED;

	name += smaller(strlen(name), strlen("RDMA_CM_EVENT_"));
	while (news < CM_NEWS && !strstr(names[news], name))
		news++;
	return news;
}

void follow_close(struct conn *c)
{
	if (!c->link)
		return;
	link_wait(c->link, c->link->in_len + 1, 0);
	for (const struct link_record *r = c->link->records; r; r = r->next)
		if (r->sent && r->event != LINK_DATA)
			return;
	if (c->link->end == LINK_FIN || (c->terminated && !c->link->end))
		link_fin(c->link);
}

static struct answer hear_within(struct conn *c, enum cm_news wanted, unsigned int ms)
{
	for (int events = 0; events < 64 && !c->news[wanted].ok && !c->news[CM_ENDED].ok;
	     events++) {
		/* Only the newest connection can be waiting for its request. */
		struct answer event = agent_wait(ms, "event new=%u", agent()->conns->q);
		enum cm_news news = news_in(event);

		if (event.none)
			break;
		for (struct conn *each = agent()->conns; each; each = each->next)
			if (news < CM_NEWS && each->q == answer_number(event, "q"))
				each->news[news] = event;
		if (news == CM_ENDED)
			transcribe("verb %s", answer_word(event, "event"));
	}
	return c->news[wanted];
}

struct answer hear(struct conn *c, enum cm_news wanted, unsigned int ms)
{
	const unsigned int step = (unsigned int)smaller(ms, trial_settings.quiet_ms);
	const uint64_t deadline = in_ms(ms);

	while (!hear_within(c, wanted, step).ok && !c->news[CM_ENDED].ok) {
		if (step == ms || clock_us() >= deadline) {
			waited_in_vain(ms);
			break;
		}
		follow_close(c);
	}
	return c->news[wanted];
}

struct answer expect_news(struct conn *c, enum cm_news wanted)
{
	static const char *const names[] = { "a route to the tester", "the connection request",
					     "the new connection", "the end of the connection" };
	struct answer news = hear(c, wanted, patience());

	if (!news.ok)
		stop("application.event", text("that the application hears of %s", names[wanted]),
		     c->news[CM_ENDED].ok ? answer_word(c->news[CM_ENDED], "event") : timed_out());
	return news;
}

/* The connection manager may pad what it hands over. */
void expect_private_data(struct answer news, const uint8_t *data, size_t len)
{
	uint8_t got[MAX_PRIVATE_DATA];

	if (expect_equal("private-data.length", answer_bytes(news, got, len), len))
		expect_bytes("private-data", got, data, len);
}

void expect_frame_data(const struct conn *c, const uint8_t *data, size_t len)
{
	if (expect_equal("private-data.length", c->theirs.len, len))
		expect_bytes("private-data", c->theirs.data, data, len);
}

static struct conn *new_conn(struct application app)
{
	struct conn *c = trial_alloc(sizeof(*c));

	c->app = app;
	c->app.ird = app.ird ? app.ird : ird_up_to(DEFAULT_DEPTH);
	c->app.ord = app.ord ? app.ord : ord_up_to(DEFAULT_DEPTH);
	if (trial_settings.no_agent)
		return c;
	if (c->app.ird > agent()->max_ird || c->app.ord > agent()->max_ord)
		skip("needs an IRD of %u and an ORD of %u", c->app.ird, c->app.ord);
	c->q = agent()->objects_used++;
	c->next = agent()->conns;
	return agent()->conns = c;
}

static struct answer start_application(struct conn *c, const char *call)
{
	struct application *app = &c->app;
	struct answer qp = agent_do("qp q=%u pd=%u cqe=%u", c->q, app->pd, app->receive_cq_size);
	struct answer started = agent_try("%s q=%u ird=%u ord=%u data=%s", call, c->q, app->ird,
					  app->ord, as_hex(app->data, app->len));

	app->receive_cq_size = (unsigned int)answer_number(qp, "cqe");
	transcribe("verb %s with IRD %u and ORD %u%s%s", call, app->ird, app->ord,
		   started.ok ? "" : " failed: ", started.ok ? "" : answer_text(started));
	return started;
}

struct conn *dial(struct application app)
{
	struct conn *c = new_conn(app);

	c->link = link_dial_mapped(trial_settings.no_agent ? trial_settings.port : agent()->port,
				   app.tcp);
	if (!c->link)
		stop("device.unreachable", "a TCP connection to the RNIC's listener",
		     link_dial_error());
	return c;
}

/* Returns whether the application is asked before the device answers or closes by itself. */
static bool application_asked(struct conn *c)
{
	uint64_t deadline = in_ms(patience());

	while (!trial_settings.no_agent && !hear(c, CM_REQUESTED, SLICE_MS).ok) {
		if (link_wait(c->link, 1, 0) || c->link->end)
			return false;
		if (clock_us() > deadline)
			return !timed_out();
	}
	return !trial_settings.no_agent;
}

bool get_reply(struct conn *c)
{
	if (application_asked(c) &&
	    !start_application(c, c->app.rejects ? "reject" : "accept").ok && c->app.len)
		skip("the device does not send %zu bytes of private data", c->app.len);
	if (!get_frame(c, REPLY_KEY))
		return false;
	pause_ms(trial_settings.first_fpdu_delay_ms);
	return true;
}

struct conn *request_or_skip(struct frame frame, struct application app, const char *why)
{
	struct conn *c = dial(app);
	bool replied;

	put_frame(c, frame);
	replied = get_reply(c);
	if (!replied && (!c->link->end || c->link->in_len))
		stop("startup.reply", "an MPA Reply, or a close", link_silence(c->link));
	if (!replied || c->theirs.flags & FLAG_R)
		skip("%s", why);
	return c;
}

struct conn *request(struct frame frame, struct application app)
{
	struct conn *c = dial(app);

	put_frame(c, frame);
	if (!get_reply(c)) {
		/* RFC 6581 10: a responder that has only revision 1 says so by closing. */
		if (frame.revision == 2 && c->link->end && !c->news[CM_REQUESTED].ok)
			skip("the device does not take revision 2");
		stop("startup.reply", "an MPA Reply", link_silence(c->link));
	}
	if (c->theirs.flags & FLAG_R)
		stop("startup.accepted", "a Reply that accepts", "a Reply with the R flag");
	return c;
}

void expect_closed(struct conn *c)
{
	struct link *link = c->link;

	if (link_wait(link, 1, patience()))
		expect("closed.cleanly", false, "no more bytes before the connection closes",
		       hex_text(link->in, link->in_len));
	link_wait(link, link->in_len + (1 << 20), patience());
	if (!link->end)
		expect("closed", false, "that the device closes the connection", timed_out());
}

void expect_silence(struct conn *c, const char *until)
{
	if (link_wait(c->link, 1, trial_settings.quiet_ms))
		stop("silence", text("nothing %s", until), hex_text(c->link->in, c->link->in_len));
}

/* The wait goes in steps, since one as long as the timeout would count as a timeout. */
bool comes_in_long_watch(struct conn *c)
{
	unsigned int left = trial_settings.long_quiet_ms;

	while (left && !c->link->in_len && !c->link->end) {
		unsigned int step = (unsigned int)smaller(left, trial_settings.quiet_ms);

		link_wait(c->link, 1, step);
		left -= step;
	}
	return c->link->in_len;
}

void expect_request_refused(struct conn *c)
{
	if (application_asked(c))
		stop("startup.refused", "that the device closes the connection",
		     "a connection request for the application");
	/* The device may send a rejecting Reply before it closes. */
	if (link_wait(c->link, HEADER_LEN, patience()) && get_frame(c, REPLY_KEY) &&
	    !(c->theirs.flags & FLAG_R))
		stop("startup.refused", "that the device closes the connection",
		     "an accepting Reply");
	expect_closed(c);
}

static bool take_request(struct conn *c, unsigned int ms)
{
	struct link *link = link_accept(c->listener, ms);

	if (!link)
		return false;
	c->link = link;
	c->ours = (struct frame){ 0 };
	if (!get_frame(c, REQUEST_KEY))
		stop("startup.request", "an MPA Request", link_silence(link));
	return true;
}

struct conn *be_dialled(struct application app)
{
	struct conn *c;
	struct answer started;
	unsigned int port;

	agent();
	c = new_conn(app);
	c->listener = link_listen(&port);
	agent_do("resolve new=%u port=%u address=%s", c->q, port, link_local_address(c->listener));
	expect_news(c, CM_ROUTED);
	started = start_application(c, "connect");
	if (!started.ok && app.len)
		skip("the device does not send %zu bytes of private data", app.len);
	if (!started.ok)
		stop("verbs.call", "that the agent can connect", answer_text(started));
	if (!take_request(c, patience()))
		stop("startup.request", text("a TCP connection to the tester's port %u", port),
		     timed_out());
	return c;
}

struct conn *be_dialled_enhanced(struct application app, unsigned int rtr)
{
	struct conn *c = be_dialled(app);

	if (!(c->theirs.flags & FLAG_S))
		skip("the device does not ask for revision 2");
	if (rtr && !c->theirs.peer_to_peer)
		skip("the device does not ask for the peer-to-peer model");
	if (rtr && rtr != RTR_ANY && !(c->theirs.rtr & rtr))
		skip("the device does not offer this type of RTR");
	return c;
}

bool be_dialled_again(struct conn *c)
{
	for (unsigned int waited = 0; waited < patience(); waited += SLICE_MS) {
		if (take_request(c, SLICE_MS))
			return true;
		if (hear(c, CM_ENDED, 0).ok)
			return false;
	}
	return !timed_out();
}

/* An initiator whose RTR is a Read may tell its application nothing until that is answered. */
bool initiator_gives_up(struct conn *c)
{
	const size_t opcode_at = (c->markers_in ? MARKER_LEN : 0) + 3;
	const uint64_t deadline = in_ms(patience());

	while (!hear(c, CM_ESTABLISHED, SLICE_MS).ok && clock_us() < deadline) {
		if (link_wait(c->link, opcode_at + 1, 0))
			return (c->link->in[opcode_at] & 15) == TERMINATE;
		if (c->link->end || c->news[CM_ENDED].ok)
			return true;
	}
	return false;
}

void expect_reply_refused(struct conn *c)
{
	struct segment s;

	if (hear(c, CM_ESTABLISHED, patience()).ok)
		stop("startup.refused", "that the device closes the connection",
		     "a new connection for the application");
	if (!c->news[CM_ENDED].ok)
		expect("application.event", false, "an error for the application", timed_out());
	/* RFC 6581 8: an enhanced initiator may say why. No CRC or marker has been agreed. */
	c->crc = c->markers_in = false;
	if (c->theirs.flags & FLAG_S && get_segment(c, &s, patience()) && s.opcode != TERMINATE)
		expect("closed.cleanly", false, "no FPDU but a Terminate", segment_text(&s));
	expect_closed(c);
}
