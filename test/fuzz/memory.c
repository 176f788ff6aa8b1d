/* SPDX-License-Identifier: BSD-2-Clause */
#include "memory.h"

#include "ddp/window.h"

#define LOCAL_RIGHTS (DDP_LOCAL_READ | DDP_LOCAL_WRITE)
#define ALL_RIGHTS (LOCAL_RIGHTS | DDP_REMOTE_WRITE | DDP_REMOTE_READ | DDP_REMOTE_ATOMIC)

static const struct {
	uint32_t rights;
	size_t readable, writable; /* from its start, by the peer; by anyone */
} plans[REGIONS] = {
	[OPEN] = { ALL_RIGHTS, REGION_SIZE, REGION_SIZE },
	[LOCAL] = { LOCAL_RIGHTS, 0, REGION_SIZE / 2 },
	[OURS] = { ALL_RIGHTS, REGION_SIZE, REGION_SIZE },
	[READ_ONLY] = { DDP_LOCAL_READ | DDP_REMOTE_READ, REGION_SIZE, 0 },
	[WINDOWED] = { LOCAL_RIGHTS | DDP_BIND, REGION_SIZE / 2, REGION_SIZE / 2 },
	[WRITE_ONLY] = { LOCAL_RIGHTS | DDP_REMOTE_WRITE, 0, REGION_SIZE },
	[OTHER_PD] = { ALL_RIGHTS | DDP_BIND, 0, 0 },
	[OTHER_STREAM] = { ALL_RIGHTS | DDP_BIND, 0, 0 },
};

void memory_init(struct memory *memory)
{
	struct ddp_tagged_buffer *buffers = memory->buffers;

	memory->stags = (struct hash){ 0 };
	memset(memory->now, SECRET, sizeof(memory->now));
	for (uint32_t i = 0; i < BUFFERS; i++) {
		buffers[i] = (struct ddp_tagged_buffer){ .stag = (i + 1) << DDP_KEY_BITS };
		require(hash_add(&memory->stags, &buffers[i].node, i + 1));
	}
	for (int i = 0; i < REGIONS; i++) {
		buffers[i].valid = true;
		buffers[i].rights = plans[i].rights;
		buffers[i].memory = memory->now[i].bytes;
		buffers[i].base = 0x1000;
		buffers[i].length = REGION_SIZE;
		memset(memory->now[i].bytes, i, plans[i].readable);
		memory->revoked[i] = false;
	}
	buffers[OURS].stream = OUR_STREAM;
	buffers[OURS].base = UINT64_MAX - REGION_SIZE - 7;
	buffers[OTHER_PD].pd = memory;
	buffers[OTHER_STREAM].stream = OUR_STREAM + 1;
	buffers[WINDOW_1].kind = DDP_WINDOW_1;
	buffers[WINDOW_2].kind = DDP_WINDOW_2;
	memcpy(memory->then, memory->now, sizeof(memory->now));
}

void memory_deregister(struct memory *memory, enum buffer_name name)
{
	struct ddp_tagged_buffer *buffer = &memory->buffers[name];

	if (buffer->windows || !ddp_stag_find(&memory->stags, buffer->stag))
		return;
	ddp_invalidate(buffer);
	hash_remove(&memory->stags, &buffer->node);
}

void memory_note_revoked(struct memory *memory)
{
	for (int i = 0; i < REGIONS; i++) {
		if (memory->buffers[i].valid || memory->revoked[i])
			continue;
		memory->revoked[i] = true;
		/* A Read Response that still draws on it will give that away. */
		memset(memory->now[i].bytes, SECRET, plans[i].writable);
		memset(memory->then[i].bytes, SECRET, plans[i].writable);
	}
}

void memory_finish(struct memory *memory)
{
	for (int i = 0; i < REGIONS; i++)
		if (!memory->revoked[i])
			memcpy(memory->then[i].bytes, memory->now[i].bytes, plans[i].writable);
	require(memcmp(memory->then, memory->now, sizeof(memory->now)) == 0);
	require(memory->buffers[WINDOWED].windows ==
		(uint32_t)memory->buffers[WINDOW_1].valid + memory->buffers[WINDOW_2].valid);
	hash_free(&memory->stags);
}
