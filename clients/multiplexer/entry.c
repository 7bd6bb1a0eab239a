/* With `stopOnEntry`, a command stops once, at the first line that any of its processes runs. The
 * first process may have none, as Neovim's screen has not. Until the client lets that stop go on,
 * the other processes wait for the breakpoints that it sets meanwhile. */
#include <string.h>

#include "multiplexer/state.h"

bool entry_is_wanted(const Multiplexer *multiplexer, bool is_first) {
    return json_is_true(multiplexer->attach_arguments, "stopOnEntry") &&
           (multiplexer->parent == 0 ? multiplexer->entry == ENTRY_AWAITED : is_first);
}

static void resume(Worker *worker, int thread) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddNumberToObject(arguments, "threadId", thread);
    ids_import(&worker->multiplexer->ids, arguments);
    worker_ask(worker, "continue", arguments, NULL, NULL);
}

/* The start of a recorded history has the same reason, and a description. */
bool entry_hides_stop(Worker *worker, const cJSON *stop) {
    Multiplexer *multiplexer = worker->multiplexer;
    if (multiplexer->parent != 0 || !json_is_true(multiplexer->attach_arguments, "stopOnEntry")) {
        return false;
    }
    if (multiplexer->entry == ENTRY_AWAITED) {
        multiplexer->entry = ENTRY_STOPPED;
        multiplexer->entry_worker = worker->number;
        return false;
    }
    if (strcmp(json_string(stop, "reason", ""), "entry") != 0 || json_member(stop, "description")) {
        return false;
    }
    int thread = (int)json_integer(stop, "threadId", 0);
    if (multiplexer->entry == ENTRY_PASSED || worker->waiting_thread != 0) {
        resume(worker, thread);
    } else {
        worker->waiting_thread = thread;
    }
    return true;
}

void entry_pass(Multiplexer *multiplexer, const Worker *resumed) {
    if (multiplexer->entry != ENTRY_STOPPED || resumed->number != multiplexer->entry_worker) {
        return;
    }
    multiplexer->entry = ENTRY_PASSED;
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        Worker *worker = multiplexer->workers.items[index];
        worker_ask(worker, "configurationDone", NULL, NULL, NULL);
        if (worker->waiting_thread != 0) {
            resume(worker, worker->waiting_thread);
        }
    }
}
