/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/quirks.h"

#include <errno.h>
#include <string.h>

#include "util/macros.h"

/* An entry names a program exactly, or a library by the start of its file's name. */
static const struct {
	enum quirk quirk;
	const char *program, *library;
} quirks[] = {
	/*
	 * Given no address, libfabric binds to "localhost", and turns to the interfaces because no
	 * card serves that. Ours does, so it would give its peers on other hosts 127.0.0.1.
	 */
	{ QUIRK_LOCALHOST_IS_QP_ADDRESS, .library = "libfabric" },
	{ QUIRK_LOCALHOST_IS_QP_ADDRESS, .library = "libverbs-fi" },
	/*
	 * ib_send_bw 4.5 registers a region for credits on any iWARP device, but deregisters it
	 * only with -R, which hardware always needs. Without -R it would fail at the very end.
	 */
	{ QUIRK_BUSY_PD_IS_FREED, .program = "ib_send_bw" },
	/*
	 * With -T a, these fail on POLLHUP although data is still unread. They count on taking
	 * each message before the next arrives, but TCP often brings the last ones with the close.
	 */
	{ QUIRK_HANGUP_COMES_LATE, .program = "rstream" },
	{ QUIRK_HANGUP_COMES_LATE, .program = "riostream" },
	/*
	 * libfabric passes over loopback interfaces, which no hardware serves. They come last, so
	 * that it still prefers an address that other hosts can reach. Its verbs provider may be
	 * built in, or be a library of its own.
	 */
	{ QUIRK_LOOPBACK_IS_ORDINARY, .library = "libfabric" },
	{ QUIRK_LOOPBACK_IS_ORDINARY, .library = "libverbs-fi" },
	/*
	 * If a source address is exactly 127.0.0.1 or ::1, libfabric's vrb_fill_addr() takes it for
	 * none, and zeroes its port. The program would then listen where no peer looks for it.
	 */
	{ QUIRK_LOOPBACK_HAS_AN_ALIAS, .library = "libfabric" },
	{ QUIRK_LOOPBACK_HAS_AN_ALIAS, .library = "libverbs-fi" },
	/* These list devices, or start the programs that are to use them. */
	{ QUIRK_ONLY_LOOKS, .program = "fi_info" },
	{ QUIRK_ONLY_LOOKS, .program = "ucx_info" },
	{ QUIRK_ONLY_LOOKS, .program = "ompi_info" },
	{ QUIRK_ONLY_LOOKS, .program = "oshmem_info" },
	{ QUIRK_ONLY_LOOKS, .program = "mpichversion" },
	{ QUIRK_ONLY_LOOKS, .program = "mpivars" },
	{ QUIRK_ONLY_LOOKS, .program = "mpiexec" },
	{ QUIRK_ONLY_LOOKS, .program = "mpirun" },
	{ QUIRK_ONLY_LOOKS, .program = "orted" },
	{ QUIRK_ONLY_LOOKS, .program = "orterun" },
	{ QUIRK_ONLY_LOOKS, .program = "prte" },
	{ QUIRK_ONLY_LOOKS, .program = "prted" },
	{ QUIRK_ONLY_LOOKS, .program = "prterun" },
};

bool file_name_starts_with(const char *path, const char *prefix)
{
	const char *slash = strrchr(path, '/');

	return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

bool program_has_quirk(enum quirk quirk)
{
	for (size_t i = 0; i < ARRAY_SIZE(quirks); i++)
		if (quirks[i].quirk == quirk && quirks[i].program &&
		    strcmp(program_invocation_short_name, quirks[i].program) == 0)
			return true;
	return false;
}

bool library_has_quirk(const char *path, enum quirk quirk)
{
	for (size_t i = 0; i < ARRAY_SIZE(quirks); i++)
		if (quirks[i].quirk == quirk && quirks[i].library &&
		    file_name_starts_with(path, quirks[i].library))
			return true;
	return false;
}
