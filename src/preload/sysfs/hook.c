/* SPDX-License-Identifier: BSD-2-Clause */
#include "preload/sysfs/hook.h"

#include <dlfcn.h>

#include "preload/sysfs/kernel.h"

/* The linker marks the ends of the section in which HOOK() puts each function. */
extern struct real_function __start_real_functions[] __attribute__((visibility("hidden")));
extern struct real_function __stop_real_functions[] __attribute__((visibility("hidden")));

static bool in_one_object(const void *first, const void *second)
{
	Dl_info one, other;

	return dladdr(first, &one) && dladdr(second, &other) && one.dli_fbase == other.dli_fbase;
}

/* Before glibc 2.36, dlsym() gives the oldest version of a function that has several. */
static void *newest_version(const char *name, void *address)
{
	static const struct {
		const char *name, *version;
	} changed[] = {
		{ "glob", "GLIBC_2.27" },    { "glob64", "GLIBC_2.27" },  { "nftw", "GLIBC_2.3.3" },
		{ "nftw64", "GLIBC_2.3.3" }, { "realpath", "GLIBC_2.3" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changed); i++) {
		void *newest;

		if (strcmp(name, changed[i].name) != 0)
			continue;
		newest = dlvsym(RTLD_NEXT, name, changed[i].version);
		if (newest && newest != address && in_one_object(newest, address))
			return newest;
	}
	return address;
}

void *look_up_real(struct real_function *function)
{
	int err = errno;
	void *address = newest_version(function->name, dlsym(RTLD_NEXT, function->name));

	atomic_store_explicit(&function->address, address, memory_order_relaxed);
	errno = err;
	return address;
}

/* This is true until the constructor has looked. */
static atomic_bool host_may_have_devices = true;

/* A signal handler must not call dlsym(). Only an earlier constructor can come before this. */
__attribute__((constructor)) static void look_early(void)
{
	int err = errno;

	for (struct real_function *each = __start_real_functions; each < __stop_real_functions;
	     each++)
		real_address(each);
	/* The program must not find the error of a lookup of ours. */
	dlerror();
	host_may_have_devices = !kernel_access(AT_FDCWD, "/dev/" TREE_PREFIX) ||
				!kernel_access(AT_FDCWD, "/sys/class/" TREE_PREFIX);
	errno = err;
}

bool path_is_readable(const char *path)
{
	int err = errno;
	/* With no folder to start from, the kernel does little more than read a relative path. */
	bool is_readable = path && kernel_access(-1, path) != -EFAULT;

	errno = err;
	return is_readable;
}

bool must_look_first(int dirfd, const char *path)
{
	return (host_may_have_devices || cwd_may_be_ours()) && path_is_readable(path) &&
	       may_be_ours(dirfd, path);
}

bool undo_creation(const struct place *place, int dirfd, const char *path)
{
	if (!place->node || node_parent(place->node)->kind != NODE_HOST)
		return false;
	return !KERNEL(unlinkat, dirfd, path, 0) || !KERNEL(unlinkat, dirfd, path, AT_REMOVEDIR);
}
