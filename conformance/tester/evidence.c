/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The addresses, ports, bytes and times are real. The IP and TCP headers around them are made up,
 * with one packet for each system call of the tester. Under --packets the TCP headers are real too.
 */
#include "evidence.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "flow.h"
#include "link.h"
#include "octets.h"
#include "text_file.h"

#define PCAP_MAGIC 0xa1b2c3d4

enum {
	LARGEST_IN_A_PAGE = 1 << 18,
	LINKTYPE_RAW = 101,
	MAX_PAYLOAD = 65000,
	TCP_HEADER = 20,
	MAX_HEADERS = 60
};

struct made_up {
	FILE *file;
	const struct link *link;
	uint64_t microseconds;
	uint32_t sequence[2]; /* indexed by `sent` */
};

static uint32_t sum_words(const uint8_t *bytes, size_t len)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < len; i++)
		sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
	return sum;
}

static uint16_t checksum(uint32_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum >> 16) + (sum & UINT16_MAX);
	return (uint16_t)~sum;
}

/* Returns the header's length. Either kind ends with the two addresses. */
static size_t ip_header(uint8_t *ip, const union endpoint *from, const union endpoint *to,
			size_t payload)
{
	if (from->any.sa_family == AF_INET6) {
		pack(pack(pack(pack(ip, 4, 0x60000000), 2, payload), 1, IPPROTO_TCP), 1, 64);
		memcpy(ip + 8, &from->v6.sin6_addr, 16);
		memcpy(ip + 24, &to->v6.sin6_addr, 16);
		return 40;
	}
	pack(pack(pack(pack(ip, 2, 0x4500), 2, 20 + payload), 5, 0x400040), 1, IPPROTO_TCP);
	memcpy(ip + 12, &from->v4.sin_addr, 4);
	memcpy(ip + 16, &to->v4.sin_addr, 4);
	pack(ip + 10, 2, checksum(sum_words(ip, 20)));
	return 20;
}

static void write_record_header(FILE *file, uint64_t microseconds, size_t len)
{
	uint8_t record[16];
	uint8_t *at = pack(pack(record, 4, microseconds / 1000000), 4, microseconds % 1000000);

	pack(pack(at, 4, len), 4, len);
	fwrite(record, sizeof(record), 1, file);
}

static void write_packet(struct made_up *made, bool sent, uint8_t flags, const uint8_t *bytes,
			 size_t len)
{
	const union endpoint *from = sent ? &made->link->local : &made->link->remote;
	const union endpoint *to = sent ? &made->link->remote : &made->link->local;
	uint8_t headers[MAX_HEADERS] = { 0 };
	size_t ip_len = ip_header(headers, from, to, TCP_HEADER + len);
	size_t addresses = ip_len == 20 ? 8 : 32, total = ip_len + TCP_HEADER + len;
	uint8_t *tcp = headers + ip_len, *at = tcp;

	at = pack(pack(at, 2, ntohs(from->v4.sin_port)), 2, ntohs(to->v4.sin_port));
	at = pack(pack(at, 4, made->sequence[sent]), 4, made->sequence[!sent]);
	at = pack(pack(at, 2, 0x5000 | flags), 2, UINT16_MAX);
	pack(at, 2,
	     checksum(sum_words(tcp - addresses, addresses + TCP_HEADER) + IPPROTO_TCP +
		      TCP_HEADER + (uint32_t)len + sum_words(bytes, len)));
	made->sequence[sent] += (uint32_t)len + !!(flags & (TH_SYN | TH_FIN));

	write_record_header(made->file, made->microseconds, total);
	fwrite(headers, ip_len + TCP_HEADER, 1, made->file);
	if (len)
		fwrite(bytes, len, 1, made->file);
}

static void write_link(FILE *file, const struct link *link, uint64_t epoch)
{
	struct made_up made = { file, link, epoch + link->records->microseconds, { 0, 0 } };

	write_packet(&made, link->dialled, TH_SYN, NULL, 0);
	write_packet(&made, !link->dialled, TH_SYN | TH_ACK, NULL, 0);
	write_packet(&made, link->dialled, TH_ACK, NULL, 0);
	for (const struct link_record *r = link->records; r; r = r->next) {
		made.microseconds = epoch + r->microseconds;
		if (r->event != LINK_DATA)
			write_packet(&made, r->sent,
				     TH_ACK | (r->event == LINK_FIN ? TH_FIN : TH_RST), NULL, 0);
		for (size_t done = 0; done < r->len; done += MAX_PAYLOAD)
			write_packet(&made, r->sent, TH_ACK | TH_PUSH, r->bytes + done,
				     smaller(r->len - done, MAX_PAYLOAD));
	}
}

static void write_flow(FILE *file, const struct flow *flow, uint64_t epoch)
{
	for (const struct packet *p = flow->packets; p; p = p->next) {
		uint8_t ip[MAX_HEADERS] = { 0 };
		size_t ip_len = ip_header(ip, p->sent ? &flow->local : &flow->remote,
					  p->sent ? &flow->remote : &flow->local, p->len);

		write_record_header(file, epoch + p->microseconds, ip_len + p->len);
		fwrite(ip, ip_len, 1, file);
		fwrite(p->bytes, p->len, 1, file);
	}
}

bool evidence_exists(void)
{
	for (const struct link *link = links_of_trial(); link; link = link->next)
		if (link->records || link->flow)
			return true;
	return false;
}

int evidence_save(const char *path)
{
	FILE *file = fopen(path, "we");
	uint8_t header[24] = { 0 };
	struct timespec now;
	uint64_t epoch;
	bool failed;

	if (!file)
		return -errno;
	clock_gettime(CLOCK_REALTIME, &now);
	epoch = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000 - clock_us();
	if (clock_is_simulated())
		epoch = 0;
	pack(pack(header, 4, PCAP_MAGIC), 4, 0x00020004);
	pack(pack(header + 16, 4, UINT16_MAX), 4, LINKTYPE_RAW);
	fwrite(header, sizeof(header), 1, file);
	for (const struct link *link = links_of_trial(); link; link = link->next)
		if (link->flow)
			write_flow(file, link->flow, epoch);
		else if (link->records)
			write_link(file, link, epoch);
	failed = ferror(file);
	return fclose(file) || failed ? -errno : 0;
}

struct capture capture_read(const char *path)
{
	struct capture capture = { 0 };
	struct stat status;
	uint8_t crc[4];

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		capture.bytes = (uint8_t *)file_read(path, LARGEST_IN_A_PAGE, &capture.len);
	if (!capture.bytes || capture.len < 4 || unpack(capture.bytes, 4) != PCAP_MAGIC)
		return (struct capture){ 0 };
	castagnoli(capture.bytes, capture.len, crc);
	capture.crc = text("%02x%02x%02x%02x", crc[3], crc[2], crc[1], crc[0]);
	return capture;
}
