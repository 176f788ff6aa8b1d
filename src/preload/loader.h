/* SPDX-License-Identifier: BSD-2-Clause */
/* Serves a program that opens libibverbs or librdmacm with dlopen(). */
#ifndef PRELOAD_LOADER_H
#define PRELOAD_LOADER_H

#include <stdbool.h>

/* Returns the path of the object that holds @address, or "". */
const char *file_that_holds(const void *address);

/* This is the C library's dlopen(), which ours replaces. */
void *plain_dlopen(const char *file, int mode);

bool is_rdma_library(const char *file);
/*
 * Does what dlopen() would for the code at @caller, but the handle finds our functions ahead of the
 * library's. @file must satisfy is_rdma_library().
 */
void *open_rdma_library(const char *file, int mode, const void *caller);

#endif
