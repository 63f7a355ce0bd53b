#include "user/fleet/follower.h"

#include <poll.h>
#include <unistd.h>

static int make_sheet(const struct pf_findings *step, void *context)
{
    struct pf_follower *follower = context;
    int status = pf_sheet_fill(&follower->sheet, &follower->ledger, step, follower->host_name);

    follower->stepped_ns = step->scene.snapshot->end_ns;
    return status < 0 ? status : follower->each(&follower->sheet, follower->context);
}

int pf_follower_advance(struct pf_follower *follower, struct pf_error *error)
{
    struct pf_snapshot *snapshot = NULL;
    int status = follower->source->ops->next(follower->source, &snapshot, error);

    /* A damaged snapshot is a gap, and a busy file is read at the next wake. */
    if (status == -EBADMSG || status == -EBUSY)
        return status == -EBADMSG;
    if (!snapshot)
        return status;
    follower->steps.each = make_sheet;
    follower->steps.context = follower;
    status = snapshot->end_ns <= follower->after_ns ? pf_steps_prime(&follower->steps, snapshot)
                                                    : pf_steps_add(&follower->steps, snapshot);
    pf_snapshot_free(snapshot);
    return status < 0 ? pf_fail_memory(error) : 1;
}

int pf_follower_flush(struct pf_follower *follower, struct pf_error *error)
{
    return pf_steps_flush(&follower->steps) < 0 ? pf_fail_memory(error) : 0;
}

void pf_follower_wait(struct pf_follower *follower, int fd, int ms)
{
    struct pollfd fds[] = {{follower->wake_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    char wakes[4096];

    if (poll(fds, 2, ms) > 0 && fds[0].revents)
        follower->ended = read(follower->wake_fd, wakes, sizeof(wakes)) <= 0;
}
