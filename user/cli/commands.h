/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The subcommands of kmetric. Each gets its own name as argv[0], and returns an exit code. */
#ifndef KMETRIC_CLI_COMMANDS_H
#define KMETRIC_CLI_COMMANDS_H

int ctl_main(int argc, char **argv);
int keygen_main(int argc, char **argv);
int ls_main(int argc, char **argv);
int noise_main(int argc, char **argv);
int simulate_main(int argc, char **argv);
int status_main(int argc, char **argv);

/* Runs the program kmetric-NAME that lies beside kmetric. */
int external_main(int argc, char **argv);

#endif
