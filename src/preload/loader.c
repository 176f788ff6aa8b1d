/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * dlsym() searches only the handle's object and what that depends on, so it would pass over a
 * preloaded library. The program therefore gets the handle of a front: an empty library that
 * depends on ours, and then on libibverbs or librdmacm. By then we have loaded the copy that the
 * program would have got, and the loader takes that for the dependency.
 */
#include "preload/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/nic.h"
#include "preload/quirks.h"

static const struct library {
	const char *name, *soname, *front;
} libraries[] = {
	{ "libibverbs.so", "libibverbs.so.1", "libsoftrnic-ibverbs.so" },
	{ "librdmacm.so", "librdmacm.so.1", "libsoftrnic-rdmacm.so" },
};

const char *file_that_holds(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

static const struct library *library_called(const char *file)
{
	for (size_t i = 0; file && i < ARRAY_SIZE(libraries); i++)
		if (file_name_starts_with(file, libraries[i].name))
			return &libraries[i];
	return NULL;
}

bool is_rdma_library(const char *file)
{
	return library_called(file);
}

void *plain_dlopen(const char *file, int mode)
{
	void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");

	return next(file, mode);
}

/* In glibc, an object's link map is also its handle. Code that is in no object is the program's. */
static void *object_that_holds(const void *address)
{
	Dl_info info;
	void *map;

	return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? map : plain_dlopen(NULL, RTLD_LAZY);
}

/* Returns the directories that dlopen() searches for the code at @address, or NULL. */
static Dl_serinfo *search_path_of(const void *address)
{
	void *object = object_that_holds(address);
	Dl_serinfo size, *path;

	if (dlinfo(object, RTLD_DI_SERINFOSIZE, &size))
		return NULL;
	path = malloc(max(size.dls_size, sizeof(size)));
	if (!path)
		return NULL;
	*path = size;
	if (!dlinfo(object, RTLD_DI_SERINFO, path))
		return path;
	free(path);
	return NULL;
}

/* The directories that end both paths are left to the loader, which puts its cache among them. */
static unsigned int count_own_directories(const Dl_serinfo *theirs, const Dl_serinfo *ours)
{
	const Dl_serpath *their_list = theirs->dls_serpath, *our_list = ours->dls_serpath;
	unsigned int count = theirs->dls_cnt;

	for (unsigned int left = ours->dls_cnt; count && left; count--, left--)
		if (strcmp(their_list[count - 1].dls_name, our_list[left - 1].dls_name) != 0)
			break;
	return count;
}

static void *open_in(const char *directory, int length, const char *name, int mode)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%.*s/%s", length, directory, name) >= PATH_MAX)
		return NULL;
	return plain_dlopen(path, mode);
}

/* dlopen() follows the RPATH or RUNPATH of its caller, and that would be ours. */
static void *search(const char *name, int mode, const void *caller)
{
	Dl_serinfo *theirs = search_path_of(caller), *ours = search_path_of(libraries);
	unsigned int count = theirs && ours ? count_own_directories(theirs, ours) : 0;
	void *handle = plain_dlopen(name, mode | RTLD_NOLOAD);

	for (unsigned int i = 0; !handle && i < count; i++) {
		const Dl_serpath *list = theirs->dls_serpath;

		handle = open_in(list[i].dls_name, PATH_MAX, name, mode);
	}
	free(theirs);
	free(ours);
	return handle ? handle : plain_dlopen(name, mode);
}

/* Returns what follows $ORIGIN and its slash at the start of @file, or NULL. */
static const char *after_origin(const char *file)
{
	static const char *const forms[] = { "$ORIGIN/", "${ORIGIN}/" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (strncmp(file, forms[i], strlen(forms[i])) == 0)
			return file + strlen(forms[i]);
	return NULL;
}

static void *open_beside(const void *address, const char *name, int mode)
{
	const struct link_map *object = object_that_holds(address);
	char program[PATH_MAX];
	/* The program's own link map has no name. */
	const char *path = *object->l_name ? object->l_name : realpath("/proc/self/exe", program);
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? open_in(path, slash - path, name, mode) : open_in(".", 1, name, mode);
}

static void *open_programs_copy(const char *file, int mode, const void *caller)
{
	const struct library *library = library_called(file);
	void *handle;

	if (after_origin(file))
		return open_beside(caller, after_origin(file), mode);
	if (strchr(file, '/'))
		return plain_dlopen(file, mode);
	handle = search(file, mode, caller);
	/* The name without a number is installed only with the headers. */
	return handle ? handle : search(library->soname, mode, caller);
}

void *open_rdma_library(const char *file, int mode, const void *caller)
{
	void *copy, *front;

	/* RTLD_DEEPBIND would keep librdmacm's own calls, which rsockets makes, away from us. */
	mode &= ~RTLD_DEEPBIND;
	copy = open_programs_copy(file, mode, caller);
	if (!copy)
		return NULL;
	front = open_beside(libraries, library_called(file)->front, mode & ~RTLD_NOLOAD);
	if (front) {
		dlclose(copy);
		return front;
	}
	nic_warn("the program gets only our part of %s, with no string functions or rsockets: %s",
		 file, dlerror());
	return plain_dlopen(file_that_holds(libraries), mode);
}
