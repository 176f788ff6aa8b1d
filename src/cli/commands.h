/* SPDX-License-Identifier: BSD-2-Clause */
/* The subcommands. Each returns its exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int cli_conform(int argc, char **argv);
int cli_decode(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_ping(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_run(int argc, char **argv);
int cli_serve(int argc, char **argv);
int cli_stat(int argc, char **argv);

#endif
