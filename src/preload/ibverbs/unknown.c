/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes the verbs that are newer than softrnic fail cleanly. Such a verb is libibverbs's own, and
 * calls the provider through a table of operations in the context's private part. The table's
 * layout changes with every release, and no one result means failure both as a pointer and as an
 * int. But libibverbs has a table of its own for what a provider lacks, which gets both right. So
 * each word of our private part is a relay, to the same word of one that libibverbs has filled in.
 *
 * Getting that one takes a call that is private to rdma-core. It is put off until a relay is
 * called, so that only a program that would otherwise crash depends on it.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "preload/ibverbs/context.h"
#include "preload/loader.h"

/* This is several times the size of libibverbs's structs for a device and for a context. */
#define ROOM 8192

/* No operation has more arguments than these, and each returns one word or nothing. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef uintptr_t operation(PARAMETERS);

static operation *const *defaults;

/* Its struct verbs_context has grown at the front, by an amount that we cannot know. */
static struct verbs_context *find_context(void **words, const struct ibv_device *device)
{
	for (size_t i = 0; words && i < ROOM / 2 / sizeof(*words); i++)
		if (words[i] == device)
			return verbs_get_ctx((struct ibv_context *)&words[i]);
	return NULL;
}

static void borrow_defaults(void)
{
	static union {
		struct ibv_device ibv;
		char room[ROOM];
	} device;
	static void *blank;
	void *library = plain_dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *(*make_context)(struct ibv_device * device, int cmd_fd, size_t size, void *offset,
			      uint32_t driver_id) =
		dlsym(library ? library : RTLD_DEFAULT, "_verbs_init_and_alloc_context");
	struct verbs_context *context;

	if (make_context)
		blank = make_context(&device.ibv, -1, ROOM, NULL, 0);
	context = find_context(blank, &device.ibv);
	if (context)
		defaults = (operation *const *)context->priv;
	nic_warn("the program has called a verb that is newer than this softrnic, %s",
		 defaults ? "so it is treated as one that the device does not support"
			  : "and its libibverbs offers no way to refuse the call");
}

__attribute__((noinline)) static uintptr_t relay(PARAMETERS, size_t word)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, borrow_defaults);
	if (!defaults)
		abort();
	return defaults[word](a, b, c, d, e, f);
}

/* The private part has about 105 words in rdma-core 65. These number 256, in octal. */
/* clang-format off */
#define EIGHT(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n) \
	EIGHT(each, n##0) EIGHT(each, n##1) EIGHT(each, n##2) EIGHT(each, n##3) \
	EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define ALL_WORDS(each) \
	SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01) SIXTY_FOUR(each, 02) SIXTY_FOUR(each, 03)

#define DEFINE_RELAY(word) \
	static uintptr_t relay_##word(PARAMETERS) { return relay(a, b, c, d, e, f, word); }
#define NAME_RELAY(word) relay_##word,

ALL_WORDS(DEFINE_RELAY)

/* This is not const, because libibverbs's commands to the kernel make notes in the first words. */
static operation *relays[] = { ALL_WORDS(NAME_RELAY) };
/* clang-format on */

void unknown_install(struct verbs_context *verbs)
{
	verbs->priv = (struct verbs_ex_private *)relays;
}
