/* SPDX-License-Identifier: BSD-2-Clause */
#include "device.h"

#include <inttypes.h>

#include "octets.h"
#include "startup.h"

enum {
	GUARD = 64,
	CHUNK = 32768
};

/* The RFC describes this without a MUST. */
static const struct rule event_rule = { "completion.event", "5040/3.2", SHOULD };

static const char *rights_text(unsigned int rights)
{
	return text("read=%d write=%d atomic=%d bind=%d pd=%d", !!(rights & READABLE),
		    !!(rights & WRITABLE), !!(rights & ATOMIC), !!(rights & BINDABLE),
		    !!(rights & OTHER_PD));
}

struct region region_of(size_t len, unsigned int rights)
{
	struct agent *a = agent();
	struct region r = { .handle = a->objects_used++ % AGENT_OBJECTS,
			    .offset = a->memory_used + GUARD,
			    .len = len };
	struct answer keys = agent_try("reg new=%u off=%zu len=%zu %s", r.handle, r.offset, len,
				       rights_text(rights));

	if (!keys.ok && len > CHUNK)
		skip("the agent cannot register %zu bytes (%s); see ulimit -l", len,
		     answer_text(keys));
	if (!keys.ok)
		stop("verbs.call", text("that the agent can register %zu bytes", len),
		     answer_text(keys));
	a->memory_used = r.offset + (len / GUARD + 2) * GUARD;
	r.lkey = (uint32_t)answer_number(keys, "lkey");
	r.stag = (uint32_t)answer_number(keys, "rkey");
	r.to = a->base + r.offset;
	if (rights)
		transcribe("verb register %zu bytes as STag %#x, TO %#" PRIx64 ": %s", len, r.stag,
			   r.to, rights_text(rights));
	return r;
}

struct region filled_region(size_t len, unsigned int rights)
{
	struct region r = region_of(len, rights);

	store(&r, fresh_bytes(len));
	return r;
}

struct region slice_of(struct region r, size_t offset, size_t len)
{
	r.offset += offset;
	r.to += offset;
	r.content = r.content ? r.content + offset : NULL;
	r.len = len;
	return r;
}

struct region try_window(struct conn *c, size_t len, unsigned int rights)
{
	unsigned int handle = agent()->objects_used++ % AGENT_OBJECTS;
	struct answer window = agent_try("window new=%u pd=%u", handle, c->app.pd);
	struct region r = { 0 };

	if (!window.ok)
		return r;
	r = slice_of(region_of(GUARD + len + GUARD, BINDABLE | (c->app.pd ? OTHER_PD : 0)), GUARD,
		     len);
	r.stag = (uint32_t)answer_number(window, "rkey");
	r.window = true;
	transcribe("verb bind a window of %zu bytes as STag %#x, TO %#" PRIx64, len, r.stag, r.to);
	agent_do("post q=%u op=bind mw=%u mr=%u off=%zu len=%zu rkey=%u %s", c->q, handle, r.handle,
		 r.offset, len, r.stag, rights_text(rights));
	expect_success(c, SEND_QUEUE);
	return r;
}

struct region window_of(struct conn *c, size_t len, unsigned int rights)
{
	struct region r = try_window(c, len, rights);

	if (!r.window)
		skip("the device has no memory windows of type 2");
	return r;
}

void deregister(struct region r)
{
	transcribe("verb deregister STag %#x", r.stag);
	agent_do("dereg mr=%u", r.handle);
}

void store(struct region *r, const uint8_t *bytes)
{
	for (size_t done = 0; done < r->len; done += CHUNK) {
		size_t len = smaller(CHUNK, r->len - done);

		agent_do("poke off=%zu len=%zu data=%s", r->offset + done, len,
			 as_hex(bytes + done, len));
	}
	r->content = bytes;
}

static void expect_at(const char *check, size_t offset, const uint8_t *expected, size_t len)
{
	uint8_t *got = trial_alloc(len);

	for (size_t done = 0; done < len; done += CHUNK)
		agent_peek(offset + done, got + done, smaller(CHUNK, len - done));
	expect_bytes(check, got, expected ? expected : trial_alloc(len), len);
}

void expect_memory(struct region r, size_t offset, const uint8_t *bytes, size_t len)
{
	expect_at("memory.placed", r.offset + offset, bytes, len);
}

void expect_surroundings_untouched(struct region r)
{
	expect_at("memory.outside", r.offset - GUARD, NULL, GUARD);
	expect_at("memory.outside", r.offset + r.len, NULL, GUARD);
}

void expect_untouched(struct region r)
{
	expect_at("memory.untouched", r.offset, r.content, r.len);
	expect_surroundings_untouched(r);
}

struct region counter_of(uint64_t value)
{
	struct region r = region_of(8, ATOMIC);

	agent_do("word off=%zu len=8 set=%" PRIu64, r.offset, value);
	return r;
}

uint64_t load_word(struct region r, size_t offset)
{
	return answer_number(agent_do("word off=%zu len=8", r.offset + offset), "value");
}

bool placement_begins(struct conn *c, struct region r)
{
	const unsigned int ms = patience();
	const uint64_t deadline = in_ms(ms);

	while (!load_word(r, 0)) {
		if (link_wait(c->link, 1, 1) || c->link->end)
			return false;
		if (clock_us() >= deadline) {
			waited_in_vain(ms);
			return false;
		}
	}
	return true;
}

static const char *request_text(struct conn *c, enum work_queue queue, struct region buffer)
{
	if (c->unreaped[queue] == agent()->depth)
		skip("needs a work queue of more than %u requests", agent()->depth);
	c->requests_posted++;
	return text("q=%u id=%" PRIu64 " off=%zu len=%zu lkey=%u", c->q, c->requests_posted,
		    buffer.offset, buffer.len, buffer.lkey);
}

uint64_t try_post(struct conn *c, struct work w)
{
	struct answer answer = agent_try("post %s op=%s rkey=%u to=%" PRIu64 " operand=%" PRIu64
					 " swap=%" PRIu64 " solicited=%d fence=%d",
					 request_text(c, SEND_QUEUE, w.buffer), w.op, w.stag, w.to,
					 w.operand, w.swap, w.solicited, w.fence);

	transcribe("verb post %s of %zu bytes%s%s", w.op, w.buffer.len, answer.ok ? "" : ": ",
		   answer.ok ? "" : answer_text(answer));
	c->unreaped[SEND_QUEUE] += answer.ok;
	return answer.ok ? c->requests_posted : 0;
}

uint64_t post(struct conn *c, struct work work)
{
	uint64_t id = try_post(c, work);

	if (!id)
		stop("verbs.call", text("that the agent can post a %s", work.op), "an error");
	return id;
}

static struct answer ask_to_receive(struct conn *c, struct region buffer)
{
	struct answer answer = agent_try("recv %s", request_text(c, RECEIVE_QUEUE, buffer));

	transcribe("verb post a receive of %zu bytes", buffer.len);
	c->unreaped[RECEIVE_QUEUE] += answer.ok;
	return answer;
}

bool try_post_receive_into(struct conn *c, struct region buffer)
{
	return ask_to_receive(c, buffer).ok;
}

uint64_t post_receive_into(struct conn *c, struct region buffer)
{
	struct answer answer = ask_to_receive(c, buffer);

	if (!answer.ok)
		stop("verbs.call", "that the agent can post a receive", answer_text(answer));
	return c->requests_posted;
}

struct region post_receive(struct conn *c, size_t len)
{
	struct region buffer = region_of(len, c->app.pd ? OTHER_PD : LOCAL_ONLY);

	post_receive_into(c, buffer);
	return buffer;
}

static const char *queue_text(enum work_queue queue)
{
	return queue == RECEIVE_QUEUE ? "receive" : "work request";
}

struct completion completion_within(struct conn *c, enum work_queue queue, unsigned int ms)
{
	struct answer answer = agent_wait(ms, "poll q=%u recv=%d", c->q, queue == RECEIVE_QUEUE);
	struct completion done = { answer.ok, answer.ok && !answer_number(answer, "status"),
				   answer_number(answer, "id"), answer_number(answer, "len"),
				   answer };

	if (done.found && c->unreaped[queue])
		c->unreaped[queue]--;
	if (done.found)
		transcribe("verb a %s completed: %s", queue_text(queue),
			   done.ok ? "success" : answer_text(answer));
	return done;
}

struct completion expect_success(struct conn *c, enum work_queue queue)
{
	struct completion done = completion_within(c, queue, patience());

	if (done.ok)
		return done;
	if (link_wait(c->link, 1, 0))
		transcribe("came %s", hex_text(c->link->in, c->link->in_len));
	stop("completion.success", text("that a %s completes with success", queue_text(queue)),
	     done.found ? answer_text(done.answer) : timed_out());
}

struct completion completion_or_flush(struct conn *c, enum work_queue queue)
{
	const unsigned int ms = patience();
	const uint64_t deadline = in_ms(ms);
	struct completion done;

	while (!(done = completion_within(c, queue, trial_settings.quiet_ms)).found &&
	       clock_us() < deadline)
		follow_close(c);
	if (!done.found)
		waited_in_vain(ms);
	return done;
}

void expect_error(struct conn *c, enum work_queue queue)
{
	struct completion done = completion_or_flush(c, queue);

	if (!done.found || done.ok)
		expect("completion.error", false,
		       text("that a %s completes in error", queue_text(queue)),
		       done.found ? "success" : timed_out());
}

void expect_no_success(struct conn *c, enum work_queue queue)
{
	expect("completion.none", !completion_within(c, queue, trial_settings.quiet_ms).ok,
	       text("that no %s completes with success", queue_text(queue)), "a success");
}

void arm_for_solicited(struct conn *c)
{
	agent_do("arm q=%u", c->q);
}

void expect_notified(bool wanted)
{
	bool came = agent_wait(wanted ? patience() : trial_settings.quiet_ms, "notified").ok;

	judge(&event_rule, came == wanted, wanted ? "a completion event" : "no completion event",
	      came ? "an event" : "none");
}

/* A device that has already closed by itself may call this an error. */
void disconnect(struct conn *c)
{
	transcribe("verb disconnect");
	agent_try("disconnect q=%u", c->q);
}
