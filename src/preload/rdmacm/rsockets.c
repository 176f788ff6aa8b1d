/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rsockets is librdmacm's own code, and runs on our device because its calls to rdma_cm come to us.
 * Linking with -Bsymbolic-functions, as Ubuntu does, binds those calls inside the library. The only
 * way left to reach them is to start each function that they call with a jump to ours.
 */
#include "preload/rdmacm/rsockets.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/abi.h"
#include "preload/loader.h"
#include "preload/nic.h"
#include "preload/quirks.h"

#define NEAR_JUMP 5
#define FAR_JUMP 12

#if defined(__x86_64__) && defined(__LP64__)
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_INDEX ELF64_R_SYM
#else
#define SYMBOL_INDEX ELF32_R_SYM
#endif

/* clang-format off */
#define CALL(function) { #function, (void (*)(void))(function) }
/* clang-format on */

/* These are the calls of rsockets and its helpers. Without the first, it reaches no other. */
static const struct call {
	const char *name;
	void (*ours)(void);
} calls[] = {
	CALL(rdma_create_id),	 CALL(rdma_accept),	   CALL(rdma_ack_cm_event),
	CALL(rdma_bind_addr),	 CALL(rdma_connect),	   CALL(rdma_create_qp),
	CALL(rdma_destroy_id),	 CALL(rdma_destroy_qp),	   CALL(rdma_get_cm_event),
	CALL(rdma_get_request),	 CALL(rdma_listen),	   CALL(rdma_reject),
	CALL(rdma_resolve_addr), CALL(rdma_resolve_route), CALL(rdma_set_option),
};

static uintptr_t dynamic_value(const struct link_map *map, int tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* On most architectures, but not all, the loader has added the base to these already. */
static const void *dynamic_address(const struct link_map *map, int tag)
{
	uintptr_t value = dynamic_value(map, tag);

	return (const void *)(value < map->l_addr ? value + map->l_addr : value);
}

/* Both kinds of relocation start with the fields of the shorter kind. */
static bool table_names(const struct link_map *map, int table, int size, int kind, const char *name)
{
	size_t step = kind == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
	const ElfW(Sym) *symbols = dynamic_address(map, DT_SYMTAB);
	const char *strings = dynamic_address(map, DT_STRTAB);
	const char *entries = dynamic_address(map, table);

	for (size_t at = 0, end = dynamic_value(map, size); at < end; at += step) {
		const ElfW(Rel) *entry = (const void *)(entries + at);

		if (strcmp(strings + symbols[SYMBOL_INDEX(entry->r_info)].st_name, name) == 0)
			return true;
	}
	return false;
}

static bool loader_binds(const struct link_map *map, const char *name)
{
	return table_names(map, DT_JMPREL, DT_PLTRELSZ, dynamic_value(map, DT_PLTREL), name) ||
	       table_names(map, DT_RELA, DT_RELASZ, DT_RELA, name) ||
	       table_names(map, DT_REL, DT_RELSZ, DT_REL, name);
}

/* Returns the start of the library's function, if that has at least @size bytes. */
static uint8_t *find_room(void *library, const char *name, size_t size)
{
	void *entry = dlsym(library, name);
	const ElfW(Sym) *symbol = NULL;
	Dl_info info;

	if (!entry || !dladdr1(entry, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
		return NULL;
	return symbol->st_size >= size ? entry : NULL;
}

static bool write_code(uint8_t *at, const uint8_t *code, size_t length)
{
	uint8_t *page = at - (uintptr_t)at % sysconf(_SC_PAGESIZE);

	if (memcmp(at, code, length) == 0)
		return true;
	/* The page stays executable, because another thread may be running in it. */
	if (mprotect(page, at + length - page, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	memcpy(at, code, length);
	mprotect(page, at + length - page, PROT_READ | PROT_EXEC);
	return true;
}

static bool write_jumps(uint8_t *entry, uint8_t *stop, void (*ours)(void))
{
	/* These are "jmp stop", and "movabs $ours, %rax; jmp *%rax". */
	uint8_t near[NEAR_JUMP] = { 0xe9 }, far[FAR_JUMP] = { 0x48, 0xb8, [10] = 0xff, 0xe0 };
	int32_t distance = stop - (entry + NEAR_JUMP);

	memcpy(&near[1], &distance, sizeof(distance));
	memcpy(&far[2], &ours, sizeof(ours));
	return write_code(stop, far, FAR_JUMP) && write_code(entry, near, NEAR_JUMP);
}

/*
 * Some of the functions are too short for a jump that reaches any address. So each gets a near jump
 * to a far one, and those lie in the body of rdma_accept(), which is long and will not run again.
 * Returns NULL, or what stands in the way.
 */
static const char *divert_calls(void *library)
{
	uint8_t *spare =
		find_room(library, "rdma_accept", NEAR_JUMP + ARRAY_SIZE(calls) * FAR_JUMP);

	if (!IS_X86_64)
		return "that is possible only on x86-64";
	/* The first goes last, so that no id of ours ever meets a function of theirs. */
	for (size_t i = ARRAY_SIZE(calls); i--;) {
		uint8_t *entry = find_room(library, calls[i].name, NEAR_JUMP);

		if (!spare || !entry)
			return "its functions have no room for that";
		if (!write_jumps(entry, spare + NEAR_JUMP + i * FAR_JUMP, calls[i].ours))
			return "this process may not change its code";
	}
	return NULL;
}

/* librdmacm holds a lock of its own here, and rsockets has not yet called any of the functions. */
void rsockets_divert(const void *caller)
{
	static bool has_warned;
	struct link_map *map;
	const char *obstacle;
	void *library;
	Dl_info info;

	if (!dladdr1(caller, &info, (void **)&map, RTLD_DL_LINKMAP) ||
	    !file_name_starts_with(map->l_name, "librdmacm") || loader_binds(map, calls[0].name))
		return;
	/* dlsym() can search only an object that dlopen() has opened. */
	library = plain_dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return;
	obstacle = divert_calls(library);
	dlclose(library);
	if (obstacle && !has_warned) {
		has_warned = true;
		nic_warn("rsockets will not work: %s was linked with -Bsymbolic-functions, so its "
			 "calls must be patched to reach us, and %s",
			 map->l_name, obstacle);
	}
}
