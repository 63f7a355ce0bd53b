#include "user/cmd/ending.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int fail(struct pf_error *error)
{
    return pf_fail(error, EIO, "cannot watch for the end of the run: %s", strerror(errno));
}

int pf_ending_add(struct pf_ending *ending, int fd, struct pf_error *error)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(ending->fd, EPOLL_CTL_ADD, fd, &event) < 0 ? fail(error) : 0;
}

int pf_ending_open(struct pf_ending *ending, const struct pf_child *child, struct pf_error *error)
{
    struct sigaction hangup;
    int status;

    *ending = PF_ENDING_CLOSED;
    sigemptyset(&ending->signals);
    sigaddset(&ending->signals, SIGINT);
    sigaddset(&ending->signals, SIGTERM);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    if (sigaction(SIGHUP, NULL, &hangup) < 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&ending->signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending->signals, NULL);
    ending->signal_fd = signalfd(-1, &ending->signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (ending->signal_fd >= 0)
        ending->fd = epoll_create1(EPOLL_CLOEXEC);
    status = ending->fd < 0 ? fail(error) : pf_ending_add(ending, ending->signal_fd, error);
    return status == 0 && child ? pf_ending_add(ending, child->fd, error) : status;
}

void pf_ending_close(struct pf_ending *ending)
{
    if (ending->fd >= 0)
        close(ending->fd);
    if (ending->signal_fd >= 0)
        close(ending->signal_fd);
    *ending = PF_ENDING_CLOSED;
}

int pf_ending_stop_child(struct pf_ending *ending, struct pf_child *child)
{
    struct signalfd_siginfo received = {.ssi_signo = SIGTERM};

    while (read(ending->signal_fd, &received, sizeof(received)) > 0)
        continue;
    sigprocmask(SIG_UNBLOCK, &ending->signals, NULL);
    /* The terminal has sent Ctrl-C to the command too, and a second may mean "stop at once". */
    if (received.ssi_signo != SIGINT || received.ssi_code != SI_KERNEL ||
        getpgid(child->pid) != getpgrp())
        kill(child->pid, (int)received.ssi_signo);
    return pf_child_wait(child);
}
