#include "user/cmd/child.h"

#include "user/collect/capabilities.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

/* Root's command gets root's capabilities back at exec. Anyone else's gets none. */
static int shed_privileges(void)
{
    if (setresgid(getgid(), getgid(), getgid()) < 0 || setresuid(getuid(), getuid(), getuid()) < 0)
        return -errno;
    return pf_capabilities_keep(getuid() == 0 ? UINT64_MAX : 0);
}

/* The gate closes at exec. If that fails, its errno goes back through the gate instead. */
static _Noreturn void run(char *const *argv, int gate)
{
    int code = -shed_privileges();
    char go;

    if (read(gate, &go, 1) != 1)
        _exit(EXIT_CANNOT_RUN);
    if (code == 0) {
        execvp(argv[0], argv);
        code = errno;
    }
    send(gate, &code, sizeof(code), MSG_NOSIGNAL);
    _exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int start(struct pf_child *child, char *const *argv)
{
    int gates[2];
    int status;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gates) < 0)
        return -errno;
    child->gate = gates[0];
    child->pid = fork();
    status = -errno;
    if (child->pid == 0) {
        close(gates[0]);
        run(argv, gates[1]);
    }
    close(gates[1]);
    if (child->pid < 0)
        return status;
    /* If our own parent left it ignored, the kernel would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    child->fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    return child->fd < 0 ? -errno : 0;
}

int pf_child_new(char *const *argv, struct pf_child **child, struct pf_error *error)
{
    struct pf_child *made = malloc(sizeof(*made));
    int status;

    if (!made)
        return pf_fail_memory(error);
    *made = (struct pf_child){.fd = -1, .gate = -1, .name = argv[0], .status = -1};
    status = start(made, argv);
    if (status < 0) {
        pf_child_free(made);
        return pf_fail(error, -status, "cannot start %s: %s", argv[0], strerror(-status));
    }
    *child = made;
    return 0;
}

int pf_child_release(struct pf_child *child, struct pf_error *error)
{
    int code = 0;

    if (send(child->gate, "", 1, MSG_NOSIGNAL) < 0)
        code = errno;
    else
        TEMP_FAILURE_RETRY(read(child->gate, &code, sizeof(code)));
    close(child->gate);
    child->gate = -1;
    return code ? pf_fail(error, code, "cannot run %s: %s", child->name, strerror(code)) : 0;
}

int pf_child_wait(struct pf_child *child)
{
    int status;

    if (child->status >= 0)
        return child->status;
    if (child->gate >= 0)
        close(child->gate);
    child->gate = -1;
    if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
        child->status = EXIT_CANNOT_RUN;
    else
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
    return child->status;
}

void pf_child_free(struct pf_child *child)
{
    if (!child)
        return;
    if (child->pid > 0 && child->gate >= 0)
        pf_child_wait(child);
    else if (child->pid > 0 && child->status < 0)
        kill(child->pid, SIGTERM);
    if (child->gate >= 0)
        close(child->gate);
    if (child->fd >= 0)
        close(child->fd);
    free(child);
}
