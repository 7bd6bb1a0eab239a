#include "network/tasks.h"

#include <pthread.h>

#include "network/network.h"
#include "text/array.h"

enum {
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000
};

typedef struct Task {
    uint64_t due; /* As uv_hrtime counts. */
    void (*run)(void *argument);
    void *argument;
} Task;

typedef struct Tasks {
    uv_async_t *doorbell; /* NULL when no task may be posted. */
    ARRAY(Task) waiting;  /* Soonest first. */
    uv_timer_t timer;
} Tasks;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Tasks tasks;

static bool insert(Task task) {
    if (!ARRAY_PUSH(&tasks.waiting, task)) {
        return false;
    }
    Task *place = &tasks.waiting.items[tasks.waiting.count - 1];
    for (; place > tasks.waiting.items && place[-1].due > task.due; place--) {
        *place = place[-1];
    }
    *place = task;
    return true;
}

bool network_post(uint64_t milliseconds, void (*task)(void *argument), void *argument) {
    pthread_mutex_lock(&lock);
    uint64_t due = uv_hrtime() + milliseconds * NANOSECONDS_PER_MILLISECOND;
    bool is_posted = tasks.doorbell && insert((Task){due, task, argument});
    if (is_posted) {
        uv_async_send(tasks.doorbell);
    }
    pthread_mutex_unlock(&lock);
    return is_posted;
}

/* Runs the tasks that are due by `time`, and gives when the next one is, or 0. */
static uint64_t run_until(uint64_t time) {
    for (;;) {
        pthread_mutex_lock(&lock);
        Task first = tasks.waiting.count > 0 ? tasks.waiting.items[0] : (Task){0};
        bool is_due = first.run && first.due <= time;
        if (is_due) {
            ARRAY_REMOVE(&tasks.waiting, 0);
        }
        pthread_mutex_unlock(&lock);
        if (!is_due) {
            return first.due;
        }
        first.run(first.argument);
    }
}

static void on_timer(uv_timer_t *timer) {
    (void)timer;
    tasks_run_due();
}

void tasks_run_due(void) {
    uint64_t now = uv_hrtime();
    uint64_t next = run_until(now);
    if (next != 0) {
        uv_timer_start(&tasks.timer, on_timer, (next - now) / NANOSECONDS_PER_MILLISECOND + 1, 0);
    }
}

void tasks_start(uv_async_t *doorbell) {
    pthread_mutex_lock(&lock);
    tasks.doorbell = doorbell;
    uv_timer_init(doorbell->loop, &tasks.timer);
    pthread_mutex_unlock(&lock);
}

void tasks_stop(bool run_waiting) {
    pthread_mutex_lock(&lock);
    tasks.doorbell = NULL;
    pthread_mutex_unlock(&lock);
    uv_close((uv_handle_t *)&tasks.timer, NULL);
    if (run_waiting) {
        run_until(UINT64_MAX);
        ARRAY_FREE(&tasks.waiting);
    }
}

void tasks_forget(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tasks = (Tasks){0};
}
