/* The lock, the callbacks that wait for it to be dropped, and the background thread of `late`. */
#include "commands.h"

#include <pthread.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 500 };

struct job {
    struct job *next;
    void (*function)(void *);
    void *argument;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, work_arrived = PTHREAD_COND_INITIALIZER;
static struct job *jobs, **last_job = &jobs;
static bool exiting;

int lock(void) {
    return pthread_mutex_lock(&mutex);
}

static void run_jobs(void) {
    while (jobs && !exiting) {
        struct job *job = jobs;
        if (!(jobs = job->next))
            last_job = &jobs;
        pthread_mutex_unlock(&mutex);
        job->function(job->argument);
        free(job);
        pthread_mutex_lock(&mutex);
    }
}

void unlock(int *held) {
    (void)held;
    if (!modes.late)
        run_jobs();
    pthread_mutex_unlock(&mutex);
}

void await_change(void) {
    /* A callback may be what sets the user event that the caller waits for. */
    if (jobs && !modes.late)
        run_jobs();
    else
        pthread_cond_wait(&changed, &mutex);
}

void announce_change(void) {
    pthread_cond_broadcast(&changed);
}

void call_unlocked(void (*function)(void *), void *argument) {
    *last_job = duplicate(&(struct job){NULL, function, argument}, sizeof(struct job));
    last_job = &(*last_job)->next;
    wake_background();
}

static void *work_in_background(void *unused) {
    for (;;) {
        usleep(TICK_MICROSECONDS);
        LOCKED;
        if (exiting)
            return unused;
        run_overdue();
        run_jobs();
        if (!newest_pending)
            pthread_cond_wait(&work_arrived, &mutex);
    }
}

/* The driver beneath is torn down at exit, and must get no more kernels. */
static void stop_background(void) {
    LOCKED;
    exiting = true;
}

void wake_background(void) {
    static bool started;
    if (!modes.late)
        return;
    if (!started) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work_in_background, NULL))
            die("cannot start a thread");
        pthread_detach(thread);
        atexit(stop_background);
        started = true;
    }
    pthread_cond_signal(&work_arrived);
}
