/* The line at the bottom in which the user types a filter, a time or a file's name. */
#ifndef PF_USER_TUI_PROMPT_H
#define PF_USER_TUI_PROMPT_H

#include "user/tui/screen.h"

void pf_prompt_open(struct pf_screen *screen, enum pf_prompt prompt);

/* As pf_screen_press, while a prompt is open. */
int pf_prompt_press(struct pf_screen *screen, int key, struct pf_error *error);

/*
 * Where a jump from `shown_ns` goes. The text is a distance ("90s"; a minute if it is empty), a
 * time of day in UTC as the screen shows it, "start", "end", or a time as --begin takes it.
 */
int pf_jump_parse(const char *text, bool back, int64_t shown_ns, int64_t start_ns, int64_t *time_ns,
                  struct pf_error *error);

#endif
