/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pipe can go over from TCP to shared memory, if both its ends ask. The end that connects calls
 * io_shm_invite() before it sends anything. The other calls io_shm_offer() once it has staged its
 * first answer, which is the last thing to go by TCP. On reading that, the first end calls
 * io_shm_take(). So nothing is sent to a peer that has not asked, and neither end waits.
 */
#ifndef IO_SHM_H
#define IO_SHM_H

#include "io/pipe.h"

/* The pipe is connecting to @peer. */
int io_shm_invite(struct io_pipe *pipe, const union os_address *peer);
/* If this fails, the pipe stays on TCP. The error is -ENOENT if the peer has sent no invitation. */
int io_shm_offer(struct io_pipe *pipe, uint64_t read_timeout);
/*
 * If the error is -ENOENT, there was no offer, and the pipe stays on TCP. After any other it is of
 * no use. On success the owner must drop the input that it has not used, which is only wake-ups.
 */
int io_shm_take(struct io_pipe *pipe, uint64_t read_timeout);
/* In those two, a peer that leaves the ring full for @read_timeout is lost. It may be OS_NEVER. */

bool io_pipe_uses_shm(const struct io_pipe *pipe);

#endif
