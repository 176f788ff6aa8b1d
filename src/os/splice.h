/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A splicer hands pages to a TCP socket by reference. A peer on this host then reads those very
 * pages, even after TCP has acknowledged them. So there can be a splicer only if the system will
 * say how much the peer has read, and if the peer has promised to keep no reference beyond that.
 */
#ifndef OS_SPLICE_H
#define OS_SPLICE_H

#include "os/engine.h"

struct os_splicer;

/* Makes that promise: the owner of @socket reads it only by copying. Nothing is sent. */
void os_socket_promise_to_copy(os_handle socket);

/* Makes a splicer with @size bytes of memory, if @socket does not block and its peer allows one. */
int os_splicer_open(os_handle socket, size_t size, struct os_splicer **splicer);
/* Closes its descriptors, after which it can only be freed. */
void os_splicer_close(struct os_splicer *splicer);
/* The pages that a peer has yet to read stay as they are. */
void os_splicer_free(struct os_splicer *splicer);
uint8_t *os_splicer_memory(const struct os_splicer *splicer);

/*
 * Makes a send of data in that memory, as an engine would. It may take hold of more bytes than it
 * sends, and the next transfer must then begin with them, wherever it has them. The result is
 * -EOPNOTSUPP if it holds none and has sent none, and will never work.
 */
void os_splicer_send(struct os_splicer *splicer, struct os_transfer *transfer);
/* Returns how many such bytes it holds. */
size_t os_splicer_held(const struct os_splicer *splicer);
/* Returns at least as many bytes as @socket has taken and its peer has not read, or an errno. */
int64_t os_splicer_unread(struct os_splicer *splicer, os_handle socket);

#endif
