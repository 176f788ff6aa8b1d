/* SPDX-License-Identifier: BSD-2-Clause */
/* softrnic report: parses the flags for what is in conformance/report/. */
#include <limits.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "conformance/report/command.h"

static const char about[] =
	"Merges the reports that softrnic conform --json wrote. Each case gets the worst verdict\n"
	"of the runs that tested it. A FILE may be a directory, which stands for the runs in it.\n"
	"The exit status is 1 if a case fails or, with --compare, if one has got worse.";

int cli_report(int argc, char **argv)
{
	struct report_job job = { 0 };
	const struct cli_flag flags[] = {
		{ "compare", 0, "FILE", "say what has changed since these earlier results",
		  .text = &job.baseline },
		{ "json", 0, "FILE", "write the merged results as JSON", .text = &job.json },
		{ "html", 0, "PAGE", "write them as one web page", .text = &job.html },
		{ 0 },
	};
	const struct cli_syntax syntax = { "FILE...", about, flags, .least_operands = 1,
					   .most_operands = INT_MAX };

	job.paths = cli_parse(&syntax, argc, argv);
	return report_run(&job);
}
