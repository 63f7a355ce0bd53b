/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef PF_USER_CMD_COMMANDS_H
#define PF_USER_CMD_COMMANDS_H

#define PF_COMMAND(name, summary) int pf_cmd_##name(int argc, char **argv);
#include "user/cmd/commands.def"
#undef PF_COMMAND

#endif
