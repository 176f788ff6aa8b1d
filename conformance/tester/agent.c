/* SPDX-License-Identifier: BSD-2-Clause */
#include "agent.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	PROTOCOL = 1,
	MAX_LINE = 1 << 17,
	UNSTATED_DEPTH = 128
};

static struct agent session;

static const char *value_of(struct answer answer, const char *key)
{
	const char *found = strstr(answer.line, text(" %s=", key));

	return found ? found + strlen(key) + 2 : "";
}

/* Returns NULL if no whole line comes. It masks unprintable bytes, which might reach a report. */
static const char *read_line(struct link *link, unsigned int ms)
{
	uint64_t deadline = in_ms(ms);
	size_t len = 0;
	char *line;

	for (;; len++) {
		if (len == MAX_LINE || !link_wait(link, len + 1, ms))
			return NULL;
		if (link->in[len] == '\n')
			break;
		if (len + 1 == link->in_len && clock_us() > deadline)
			return NULL;
	}
	line = trial_alloc(len + 1);
	for (size_t i = 0; i < len; i++)
		line[i] = isprint(link->in[i]) ? (char)link->in[i] : '?';
	/* Tcl, in which many testbenches are written, ends a line on a socket with CR LF. */
	if (len && link->in[len - 1] == '\r')
		line[len - 1] = '\0';
	link_consume(link, len + 1);
	return line;
}

/* The answer may take the timeout, beyond the time for which the request itself may `wait`. */
static struct answer exchange(const char *request, unsigned int wait)
{
	const char *sent = text("%s\n", request), *line = NULL;

	if (link_send(session.link, (const uint8_t *)sent, strlen(sent)))
		line = read_line(session.link, wait + trial_settings.timeout_ms);
	if (!line)
		return (struct answer){ 0 };
	if (!strcmp(line, "none"))
		waited_in_vain(wait);
	return (struct answer){ !strncmp(line, "ok", 2), !strcmp(line, "none"), line };
}

static _Noreturn void lost(const char *request)
{
	const char *expected = text("the agent's answer to \"%.60s\"", request);
	bool died = session.link->end;

	session.link = NULL;
	if (died)
		stop("device.died", expected, "the agent's process ended");
	stop("device.hung", expected, timed_out());
}

struct agent *agent_if_any(void)
{
	/* The line is longer than an MPA Request's header, so an MPA responder closes at once. */
	const char *hello = text("hello protocol=%d from=softrnic-conform timeout=%" PRIu64,
				 PROTOCOL, real_ms(trial_settings.timeout_ms));
	struct answer answer;

	if (session.link)
		return &session;
	session.link = link_dial_control();
	if (!session.link)
		stop("device.unreachable", "a connection to the agent", link_dial_error());
	answer = exchange(hello, 0);
	if (!answer.line && session.link->end)
		return NULL;
	if (!answer.line) {
		session.link = NULL;
		stop("device.unreachable", "the agent's greeting", timed_out());
	}
	if (!answer.ok)
		stop("device.unreachable", "an agent with an iWARP device at this address",
		     answer_text(answer));
	session.greeting = answer.line;
	session.device = answer_word(answer, "device");
	session.port = (uint16_t)answer_number(answer, "port");
	session.base = answer_number(answer, "base");
	session.max_ird = (unsigned int)answer_number(answer, "ird");
	session.max_ord = (unsigned int)answer_number(answer, "ord");
	session.depth = answer_has(answer, "depth") ? (unsigned int)answer_number(answer, "depth")
						    : UNSTATED_DEPTH;
	session.atomics = answer_number(answer, "atomics");
	return &session;
}

struct agent *agent(void)
{
	if (trial_settings.no_agent)
		skip("needs softrnic-agent on the device's host");
	if (!agent_if_any())
		lost("hello");
	return &session;
}

/* Waits for the session's process to end, so that it cannot disturb the next case. */
void agent_leave(void)
{
	if (session.link) {
		link_fin(session.link);
		/*
		 * Linux holds a process back while a connection attempt of its own is unanswered.
		 */
		for (struct link *link = links_of_trial(); link; link = link->next)
			if (link->records && !link->dialled && !link->has_sent)
				link_fin(link);
		link_wait(session.link, session.link->in_len + 1, patience());
	}
	session = (struct agent){ 0 };
}

static struct answer ask(bool must_work, const char *request, unsigned int wait)
{
	struct answer answer;

	agent();
	answer = exchange(request, wait);
	if (!answer.line)
		lost(request);
	if (must_work && !answer.ok && !answer.none)
		stop("verbs.call", text("that the agent can \"%.60s\"", request),
		     answer_text(answer));
	return answer;
}

#define DEFINE_ASKING(name, must_work)                           \
	struct answer name(const char *format, ...)              \
	{                                                        \
		struct answer answer;                            \
		va_list args;                                    \
                                                                 \
		va_start(args, format);                          \
		answer = ask(must_work, vtext(format, args), 0); \
		va_end(args);                                    \
		return answer;                                   \
	}

DEFINE_ASKING(agent_try, false)
DEFINE_ASKING(agent_do, true)

struct answer agent_wait(unsigned int ms, const char *format, ...)
{
	const char *request;
	va_list args;

	va_start(args, format);
	request = vtext(format, args);
	va_end(args);
	return ask(true, text("%s wait=%" PRIu64, request, real_ms(ms)), ms);
}

bool answer_has(struct answer answer, const char *key)
{
	return *value_of(answer, key);
}

uint64_t answer_number(struct answer answer, const char *key)
{
	return strtoull(value_of(answer, key), NULL, 10);
}

const char *answer_word(struct answer answer, const char *key)
{
	const char *value = value_of(answer, key);

	return text("%.*s", (int)strcspn(value, " "), value);
}

const char *answer_text(struct answer answer)
{
	return text("%.100s", answer_has(answer, "text") ? value_of(answer, "text") : answer.line);
}

static const char digits[] = "0123456789abcdef";

static uint8_t digit_value(char digit)
{
	return (uint8_t)(strchr(digits, tolower((unsigned char)digit)) - digits);
}

size_t answer_bytes(struct answer answer, uint8_t *bytes, size_t room)
{
	const char *hex = value_of(answer, "data");
	size_t pairs = strspn(hex, "0123456789abcdefABCDEF") / 2, len = 0;

	for (; len < pairs && len < room; len++, hex += 2)
		bytes[len] = (uint8_t)(16 * digit_value(hex[0]) + digit_value(hex[1]));
	return len;
}

/* Bytes that are missing, or a simulator's "xx", must not pass for untouched zeros. */
void agent_peek(size_t offset, uint8_t *bytes, size_t len)
{
	struct answer answer = agent_do("peek off=%zu len=%zu", offset, len);
	size_t got = answer_bytes(answer, bytes, len);

	if (got < len)
		stop("verbs.call", text("that the agent can peek %zu bytes at %zu", len, offset),
		     text("only %zu in hexadecimal, and then \"%.20s\"", got,
			  value_of(answer, "data") + 2 * got));
}

const char *as_hex(const uint8_t *bytes, size_t len)
{
	char *hex = trial_alloc(2 * len + 1);

	for (size_t i = 0; i < 2 * len; i++)
		hex[i] = digits[i % 2 ? bytes[i / 2] % 16 : bytes[i / 2] / 16];
	return hex;
}
