/*
 * A screen as plain cells. Views draw into it, and know nothing of the terminal or pipe that shows
 * it. All drawing is clipped, and all text is cleaned on its way in, so no name can disturb it.
 */
#ifndef PF_USER_TUI_CANVAS_H
#define PF_USER_TUI_CANVAS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A style only stresses what the text already says. */
enum pf_style {
    PF_STYLE_PLAIN,
    PF_STYLE_BOLD,
    PF_STYLE_DIM,
    PF_STYLE_HEADING,
    PF_STYLE_CHOSEN,
    PF_STYLE_GOOD,
    PF_STYLE_VICTIM,
    PF_STYLE_CULPRIT,
    PF_STYLE_KEY,
    PF_STYLE_CACHE,
    PF_STYLE_DRAM,
    PF_STYLE_FAR,
    PF_STYLE_COUNT
};

struct pf_cell {
    char text[5]; /* one character; "" in the right half of a wide one */
    uint8_t style;
};

/* All zeros is an empty canvas. */
struct pf_canvas {
    int width;
    int height;
    bool unicode; /* the locale is UTF-8 */
    struct pf_cell *cells;
    size_t capacity;
};

/*
 * A window on a column of lines, of which the first `skip` are scrolled away. A view writes all its
 * lines from the top, and `line` then tells how many there were.
 */
struct pf_pane {
    struct pf_canvas *canvas;
    int left;
    int top;
    int width;
    int height;
    int skip;
    int line;
    int column;
};

/* Gives the canvas a size, and blanks it. */
int pf_canvas_reset(struct pf_canvas *canvas, int width, int height);
void pf_canvas_release(struct pf_canvas *canvas);

/* Writes the first `lines` lines as plain text, without their trailing blanks. */
void pf_canvas_print(const struct pf_canvas *canvas, int lines, FILE *out);

struct pf_pane pf_canvas_pane(struct pf_canvas *canvas, int left, int top, int width, int height);

void pf_pane_put(struct pf_pane *pane, enum pf_style style, const char *text);
__attribute__((format(printf, 3, 4))) void pf_pane_printf(struct pf_pane *pane, enum pf_style style,
                                                          const char *format, ...);

/* Writes a name in exactly `columns`, padded or shortened. */
void pf_pane_fit(struct pf_pane *pane, enum pf_style style, const char *text, int columns);

/* Writes `count` times the first glyph, or the second where the locale is not UTF-8. */
void pf_pane_repeat(struct pf_pane *pane, enum pf_style style, const char *unicode,
                    const char *ascii, int count);

/* Writes words from the present column on, going on at `indent` in new lines, and ends the line. */
void pf_pane_wrap(struct pf_pane *pane, enum pf_style style, int indent, const char *text);

/* Gives the whole present line a style. */
void pf_pane_paint(struct pf_pane *pane, enum pf_style style);

void pf_pane_newline(struct pf_pane *pane);

/* Whether the present line is on the screen. */
bool pf_pane_visible(const struct pf_pane *pane);

#endif
