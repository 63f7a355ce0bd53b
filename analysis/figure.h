/* A figure is a number together with what it rests on. Unknown is never 0. */
#ifndef PF_ANALYSIS_FIGURE_H
#define PF_ANALYSIS_FIGURE_H

#include <stdbool.h>

/* From the weakest to the strongest. */
enum pf_basis {
    PF_UNAVAILABLE,
    PF_ESTIMATED,
    PF_MEASURED,
    PF_BASIS_COUNT
};

extern const char *const pf_basis_names[PF_BASIS_COUNT];

/*
 * The reason says why the figure is unavailable, and is then never NULL. On an estimate it may name
 * what stood in for a missing counter. It is static or belongs to the snapshot's schema.
 */
struct pf_figure {
    double value; /* finite, or NAN if unavailable */
    const char *reason;
    enum pf_basis basis;
    bool inferred; /* it rests on an event whose encoding the vendor has not published */
};

/* A value that is not finite gives an unavailable figure. The reason of an estimate may be NULL. */
struct pf_figure pf_measured(double value);
struct pf_figure pf_estimated(double value, const char *reason);
struct pf_figure pf_unavailable(const char *reason);

static inline bool pf_known(struct pf_figure figure)
{
    return figure.basis != PF_UNAVAILABLE;
}

static inline double pf_value_or(struct pf_figure figure, double fallback)
{
    return pf_known(figure) ? figure.value : fallback;
}

/* The figure, made no stronger than something else that it rests on. */
struct pf_figure pf_resting_on(struct pf_figure figure, struct pf_figure support);

/* The figure as an estimate, if it is known at all. */
struct pf_figure pf_as_estimate(struct pf_figure figure, const char *reason);

/* The first if it is known, else the second. If neither is, the first's reason stands. */
struct pf_figure pf_either(struct pf_figure first, struct pf_figure second);

/* A result is as weak as its weakest operand. */
struct pf_figure pf_plus(struct pf_figure a, struct pf_figure b);
struct pf_figure pf_times(struct pf_figure a, struct pf_figure b);
struct pf_figure pf_over(struct pf_figure a, struct pf_figure b);
struct pf_figure pf_scaled(struct pf_figure figure, double factor);
struct pf_figure pf_clamped(struct pf_figure figure, double low, double high);

/* a - b, but not below 0: counts from different time slices can cross. */
struct pf_figure pf_excess(struct pf_figure a, struct pf_figure b);

/* The sum of those that are known; unavailable only if neither is. */
struct pf_figure pf_plus_known(struct pf_figure a, struct pf_figure b);

#endif
