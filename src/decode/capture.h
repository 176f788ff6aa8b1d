/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the TCP segments and UDP datagrams of a pcap or pcapng file, through libpcap. */
#ifndef DECODE_CAPTURE_H
#define DECODE_CAPTURE_H

#include "decode/packet.h"

struct capture {
	struct pcap *pcap;
	int fd;
	uint64_t size;	   /* the file's size, or 0 for a pipe */
	uint64_t position; /* roughly how much of the file has been read */
	uint64_t first_time;
	uint64_t packets, tcp_packets, snapped, fragments;
	uint32_t snap_length; /* the most that was kept of a snapped packet */
	char error[400];
};

enum capture_result {
	CAPTURE_SEGMENT,
	CAPTURE_DATAGRAM,
	CAPTURE_OTHER, /* a packet that is neither TCP nor UDP */
	CAPTURE_END,
	CAPTURE_CUT,	 /* the file ends inside a packet, or the user interrupted; see error */
	CAPTURE_DAMAGED, /* the rest cannot be read; see error */
};

/* Opens @path, where "-" is standard input. On failure, capture->error says why. */
bool capture_open(struct capture *capture, const char *path);
void capture_close(struct capture *capture);

/* Reads the next packet. The segment's payload is valid until the next call. */
enum capture_result capture_next(struct capture *capture, struct tcp_segment *segment);

#endif
