/* The top of every screen: where and when, the verdict, and a line for each tier. */
#include "user/text.h"
#include "user/tui/widgets.h"

#include <string.h>

enum {
    HOST_NAME_WIDTH = 20,
    METER_WIDTH = 10
};

static const char *state_word(const struct pf_screen *screen)
{
    static const char *const paces[] = {
        [PF_TOP_LIVE] = "LIVE", [PF_TOP_FOLLOW] = "ATTACHED", [PF_TOP_REPLAY] = "PLAY"};

    return screen->paused ? "PAUSED" : screen->at_end ? "END" : paces[screen->reel->input.pace];
}

/* Parts that matter less come later, and are left out of a narrow screen. */
static void put_if_room(struct pf_pane *pane, enum pf_style style, const char *label,
                        const char *value)
{
    if (pane->column + 2 + (int)(strlen(label) + pf_text_width(value)) <= pane->width)
        pf_pane_printf(pane, style, "  %s%s", label, value);
}

static void put_share(struct pf_pane *pane, const char *label, uint64_t part, uint64_t whole)
{
    put_if_room(pane, PF_STYLE_PLAIN, label,
                pf_format_value((double)part / (double)whole, PF_UNIT_FRACTION).text);
}

static void draw_counting(struct pf_pane *pane, const struct pf_snapshot *snapshot)
{
    const uint64_t *health = snapshot->health;
    uint64_t losses = pf_snapshot_losses(snapshot);

    if (health[PF_HEALTH_BUSY_NS] == 0)
        return;
    put_if_room(pane, losses ? PF_STYLE_BOLD : PF_STYLE_PLAIN, "lost ",
                pf_format_count((double)losses).text);
    put_share(pane, "counted ", health[PF_HEALTH_COUNTED_NS], health[PF_HEALTH_BUSY_NS]);
    put_share(pane, "self ", health[PF_HEALTH_SELF_CPU_NS], snapshot->duration_ns);
}

static void draw_status(const struct pf_screen *screen, struct pf_pane *pane)
{
    const struct pf_snapshot *snapshot = pf_screen_scene(screen)->snapshot;
    const struct pf_host *host = &snapshot->schema->host;
    int name_width = (int)pf_text_width(host->name);
    char size[48];

    pf_pane_put(pane, PF_STYLE_BOLD, "pfbpf");
    if (host->origin != PF_ORIGIN_LIVE)
        pf_pane_printf(pane, PF_STYLE_KEY, " (%s)", pf_origin_names[host->origin]);
    pane->column += name_width > 0;
    pf_pane_fit(pane, PF_STYLE_PLAIN, host->name,
                name_width < HOST_NAME_WIDTH ? name_width : HOST_NAME_WIDTH);
    pf_pane_printf(pane, PF_STYLE_PLAIN, "  %s  ", pf_format_clock(host, snapshot->end_ns).text);
    pf_pane_put(pane, screen->paused ? PF_STYLE_HEADING : PF_STYLE_BOLD, state_word(screen));
    pf_pane_printf(pane, PF_STYLE_PLAIN, " %s",
                   pf_format_duration((int64_t)snapshot->duration_ns).text);
    draw_counting(pane, snapshot);
    snprintf(size, sizeof(size), "%us/%uc", host->sockets, host->cpus);
    if (host->sockets && host->cpus)
        put_if_room(pane, PF_STYLE_PLAIN, "", size);
    if (host->has_wall_clock) {
        struct pf_short_text date = pf_format_iso_time(snapshot->end_ns);

        date.text[strcspn(date.text, "T")] = '\0';
        put_if_room(pane, PF_STYLE_PLAIN, "", date.text);
    }
    if (host->cpu_name[0])
        put_if_room(pane, PF_STYLE_DIM, "", host->cpu_name);
    pf_pane_newline(pane);
}

static void draw_sentence(struct pf_pane *pane, const struct pf_sentence *sentence)
{
    if (!sentence->text[0])
        return;
    pane->column = 2;
    pf_pane_wrap(pane, PF_STYLE_PLAIN, 4, sentence->text);
}

static void draw_verdict(const struct pf_outline *outline, struct pf_pane *pane)
{
    const struct pf_verdict *verdict = &outline->verdict;
    bool blind = outline->findings->blind_reason;
    enum pf_style style = verdict->tenant ? PF_STYLE_VICTIM : blind ? PF_STYLE_BOLD : PF_STYLE_GOOD;

    pf_pane_put(pane, style, verdict->tenant ? "! " : blind ? "? " : "  ");
    pf_pane_wrap(pane, style, 4, verdict->headline.text);
    draw_sentence(pane, &verdict->cause);
    draw_sentence(pane, &verdict->advice);
}

static void draw_tier(struct pf_pane *pane, enum pf_tier tier, const struct pf_tier_state *state)
{
    enum pf_style style = tier == PF_TIER_DRAM ? PF_STYLE_DRAM : PF_STYLE_FAR;

    pf_pane_printf(pane, style, "%-6s", pf_stages[pf_tier_stage(tier)].title);
    if (pf_known(state->read_bytes_per_s))
        pf_pane_printf(pane, PF_STYLE_PLAIN, " rd %11s",
                       pf_format_figure(state->read_bytes_per_s, PF_UNIT_BYTES_PER_S).text);
    if (pf_known(state->write_bytes_per_s))
        pf_pane_printf(pane, PF_STYLE_PLAIN, "  wr %11s",
                       pf_format_figure(state->write_bytes_per_s, PF_UNIT_BYTES_PER_S).text);
    if (pf_known(state->latency_ns))
        pf_pane_printf(pane, PF_STYLE_PLAIN, " %8s",
                       pf_format_figure(state->latency_ns, PF_UNIT_NS).text);
    if (state->idle.latency_from != PF_FROM_NOWHERE)
        pf_pane_printf(pane, PF_STYLE_PLAIN, " (idle %3.0f)", state->idle.latency_ns);
    if (pf_known(state->utilization)) {
        pane->column += 2;
        pf_draw_meter(pane, style, state->utilization.value, METER_WIDTH);
        pf_pane_printf(pane, PF_STYLE_PLAIN, " %4s busy",
                       pf_format_figure(state->utilization, PF_UNIT_FRACTION).text);
    }
    pf_pane_newline(pane);
}

void pf_banner_draw(const struct pf_screen *screen, struct pf_pane *pane)
{
    draw_status(screen, pane);
    draw_verdict(screen->outline, pane);
    for (enum pf_tier tier = 0; tier < PF_TIER_COUNT; tier++) {
        const struct pf_tier_state *state = &pf_screen_scene(screen)->tiers[tier];

        if (state->present && (pf_known(state->read_bytes_per_s) || pf_known(state->latency_ns)))
            draw_tier(pane, tier, state);
    }
}
