#include "network/tasks.h"

static bool insert(NetworkRun *run, ScheduledTask task) {
    if (!ARRAY_PUSH(&run->tasks, task)) {
        return false;
    }
    ScheduledTask *place = &run->tasks.items[run->tasks.count - 1];
    for (; place > run->tasks.items && place[-1].due > task.due; place--) {
        *place = place[-1];
    }
    *place = task;
    return true;
}

bool network_post(Network *network, uint64_t milliseconds, void (*task)(void *argument),
                  void *argument) {
    uv_mutex_lock(&network->lock);
    uint64_t due = uv_hrtime() + milliseconds * NANOSECONDS_PER_MILLISECOND;
    bool is_posted = network->run.phase == RUN_SERVING &&
                     insert(&network->run, (ScheduledTask){due, task, argument});
    if (is_posted) {
        network_wake(network);
    }
    uv_mutex_unlock(&network->lock);
    return is_posted;
}

/* Runs the tasks that are due by `time`, and gives when the next one is, or 0. */
static uint64_t run_until(Network *network, uint64_t time) {
    NetworkRun *run = &network->run;
    while (!run->is_exiting) {
        uv_mutex_lock(&network->lock);
        ScheduledTask first = run->tasks.count > 0 ? run->tasks.items[0] : (ScheduledTask){0};
        bool is_due = first.run && first.due <= time;
        if (is_due) {
            ARRAY_REMOVE(&run->tasks, 0);
        }
        uv_mutex_unlock(&network->lock);
        if (!is_due) {
            return first.due;
        }
        first.run(first.argument);
    }
    return 0;
}

static void on_timer(uv_timer_t *timer) {
    tasks_run_due(timer->data);
}

void tasks_run_due(Network *network) {
    uint64_t now = uv_hrtime();
    uint64_t next = run_until(network, now);
    if (next != 0) {
        uint64_t delay = (next - now) / NANOSECONDS_PER_MILLISECOND + 1;
        uv_timer_start(&network->run.task_timer, on_timer, delay, 0);
    }
}

void tasks_finish(Network *network) {
    assert(network->run.phase == RUN_STOPPING);
    uv_timer_stop(&network->run.task_timer);
    run_until(network, UINT64_MAX);
    for (size_t index = 0; index < network->run.tasks.count; index++) {
        free(network->run.tasks.items[index].argument);
    }
    ARRAY_FREE(&network->run.tasks);
}
