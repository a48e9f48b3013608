#include "server/runtime/errand.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

static void *run_errand(void *context)
{
    struct errand *errand = context;
    (void)pthread_setname_np(pthread_self(), "errand");
    errand->run(errand);
    errand->done = true;
    (void)eventfd_write(errand->done_fd, 1);
    struct worker *to_wake = errand->to_wake;
    if (to_wake)
        worker_wake(to_wake);
    return NULL;
}

void errand_start(struct errand *errand, void (*run)(struct errand *errand), void *data)
{
    errand->run = run;
    errand->data = data;
    errand->running = true;
    errand->done = false;
    errand->to_wake = NULL;
    errand->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (errand->done_fd < 0)
        memory_exhausted();
    worker_start(&errand->worker, run_errand, errand);
}

static void join(struct errand *errand)
{
    worker_stop(&errand->worker);
    close(errand->done_fd);
    errand->running = false;
}

bool errand_collect(struct errand *errand)
{
    bool ended = errand->running && errand->done;
    if (ended)
        join(errand);
    return ended;
}

void errand_wait(struct errand *errand)
{
    while (errand->running && !errand->done)
        (void)poll(&(struct pollfd){.fd = errand->done_fd, .events = POLLIN}, 1, -1);
}

void errand_wake_at_end(struct errand *errand, struct worker *worker)
{
    errand->to_wake = worker;
    if (errand->done)
        worker_wake(worker);
}

void errand_cancel(struct errand *errand)
{
    if (errand->running)
        join(errand);
    arena_free(&errand->arena);
}
