/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef PF_USER_CMD_COMMANDS_H
#define PF_USER_CMD_COMMANDS_H

int pf_cmd_top(int argc, char **argv);
int pf_cmd_stat(int argc, char **argv);
int pf_cmd_record(int argc, char **argv);
int pf_cmd_import(int argc, char **argv);
int pf_cmd_report(int argc, char **argv);
int pf_cmd_explain(int argc, char **argv);
int pf_cmd_whatif(int argc, char **argv);
int pf_cmd_diff(int argc, char **argv);
int pf_cmd_query(int argc, char **argv);
int pf_cmd_export(int argc, char **argv);
int pf_cmd_cut(int argc, char **argv);
int pf_cmd_doctor(int argc, char **argv);
int pf_cmd_calibrate(int argc, char **argv);
int pf_cmd_demo(int argc, char **argv);

#endif
