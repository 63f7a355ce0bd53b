/* Keys, apart from any terminal library. A positive key is the byte that was typed. */
#ifndef PF_USER_TUI_KEY_H
#define PF_USER_TUI_KEY_H

enum pf_key {
    PF_KEY_NONE = 0,
    PF_KEY_REDRAW = '\f',
    PF_KEY_TAB = '\t',
    PF_KEY_ENTER = '\n',
    PF_KEY_ERASE_LINE = 0x15, /* Ctrl-U */
    PF_KEY_ESCAPE = 0x1b,
    PF_KEY_BACKSPACE = 0x7f,
    PF_KEY_UP = -100,
    PF_KEY_DOWN,
    PF_KEY_LEFT,
    PF_KEY_RIGHT,
    PF_KEY_PAGE_UP,
    PF_KEY_PAGE_DOWN,
    PF_KEY_HOME,
    PF_KEY_END,
    PF_KEY_BACK_TAB,
    PF_KEY_F1,
    PF_KEY_F2,
    PF_KEY_F3,
    PF_KEY_F4,
    PF_KEY_F5,
    PF_KEY_F6,
    PF_KEY_F10
};

#endif
