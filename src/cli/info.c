/* SPDX-License-Identifier: BSD-2-Clause */
/* softrnic info: describes the device that a program would get with the present settings. */
#include <softrnic/softrnic.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/options.h"

static void print_text(const char *name, const char *value)
{
	printf("%-21s%s\n", name, value);
}

static void print_limit(const char *name, uint32_t value)
{
	printf("%-21s%u\n", name, value);
}

static void print_device(const struct rnic_device_attr *attr)
{
	print_text("version", rnic_version());
	print_text("I/O engine", attr->io_engine);
	print_text("CRC routine", attr->crc_routine);
	print_text("RFC 7306", attr->flags & RNIC_DEVICE_RFC7306 ? "yes" : "no");
	print_text("Send with Immediate", attr->flags & RNIC_DEVICE_SEND_WITH_IMM ? "yes" : "no");
	print_limit("max message size", attr->max_msg_size);
	print_limit("max queue depth", attr->max_qp_wr);
	print_limit("max scatter/gather", attr->max_sge);
	print_limit("max inline data", attr->max_inline_data);
	print_limit("max CQ depth", attr->max_cqe);
	print_limit("max IRD", attr->max_ird);
	print_limit("max ORD", attr->max_ord);
	print_limit("max STags", attr->max_stags);
	print_limit("max private data", attr->max_private_data);
}

int cli_info(int argc, char **argv)
{
	static const struct cli_syntax syntax = {
		.about = "Shows the version, I/O engine, CRC routine and limits.",
		.takes_settings = true,
	};
	struct rnic_device_attr attr;
	struct rnic_device *device;

	cli_parse(&syntax, argc, argv);
	if (rnic_open_device(NULL, &device))
		return cli_fail("%s", rnic_last_error());
	rnic_query_device(device, &attr);
	print_device(&attr);
	rnic_close_device(device);
	return CLI_OK;
}
