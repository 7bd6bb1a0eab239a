/* Waiting for the program, and showing what it does meanwhile. */
#include <stdio.h>
#include <string.h>

#include "launch/exit_code.h"
#include "platform/pty.h"
#include "terminal/commands.h"

enum {
    /* Milliseconds for a program that was only slow to stop, after its stacks have been shown. */
    LATE_STOP_LIMIT = 500,
};

static void show_reason(Terminal *terminal, const cJSON *stop) {
    const char *reason = json_string(stop, "reason", "");
    const char *text = json_string(stop, "text", NULL);
    const char *description = json_string(stop, "description", NULL);
    int number = breakpoints_take_hit(terminal, json_member(stop, "hitBreakpointIds"));
    /* The server also tells the console of a changed value, and of the start of the history. */
    bool is_told = strcmp(reason, "data breakpoint") == 0 || strcmp(reason, "entry") == 0;
    if (strcmp(reason, "exception") == 0) {
        say(STYLE_STRONG, "%s: %s\n", description ? description : "Error", text ? text : "");
    } else if (description && !is_told) {
        say(STYLE_STRONG, "%s\n", description);
    }
    if (number != 0) {
        say(STYLE_STRONG, "Breakpoint %d, ", number);
    } else if (strcmp(reason, "pause") == 0) {
        say(STYLE_STRONG, "Paused, ");
    }
}

static void show_thread(const Terminal *terminal, const cJSON *stop, const char *ending) {
    say(STYLE_FAINT, "[Thread %d", (int)json_integer(stop, "threadId", 0));
    if (terminal->has_workers) {
        say(STYLE_FAINT, " of process %d (%s)", (int)json_integer(stop, "processId", 0),
            json_string(stop, "processName", ""));
    }
    say(STYLE_FAINT, "%s]\n", ending);
}

void stop_show(Terminal *terminal, const cJSON *stop) {
    pty_lend_keys(false);
    int thread = (int)json_integer(stop, "threadId", terminal->thread);
    if (terminal->has_workers || (terminal->thread != 0 && thread != terminal->thread)) {
        show_thread(terminal, stop, "");
    }
    cJSON_Delete(terminal->stop);
    terminal->stop = cJSON_CreateObject();
    cJSON_AddNumberToObject(terminal->stop, "threadId", thread);
    json_add(terminal->stop, "processId", cJSON_Duplicate(json_member(stop, "processId"), false));
    json_add(terminal->stop, "processName",
             cJSON_Duplicate(json_member(stop, "processName"), false));
    terminal->thread = thread;
    terminal->phase = PHASE_STOPPED;
    values_forget(terminal);
    terminal->has_stepped = strcmp(json_string(stop, "reason", ""), "step") == 0;
    if (!frame_select(terminal, 0)) {
        return;
    }
    show_reason(terminal, stop);
    frame_show(terminal);
    values_show_returned(terminal);
    displays_show(terminal);
}

static void leave_stop(Terminal *terminal) {
    terminal->phase = PHASE_RUNNING;
    cJSON_Delete(terminal->frame);
    terminal->frame = NULL;
}

/* Turns to another state that is stopped. Gives whether there is one. */
static bool show_waiting_stop(Terminal *terminal) {
    cJSON *waiting = cJSON_DetachItemFromArray(terminal->stops, 0);
    if (!waiting) {
        return false;
    }
    stop_show(terminal, waiting);
    cJSON_Delete(waiting);
    return true;
}

static void take_stop(Terminal *terminal, const cJSON *stop) {
    if (terminal->phase != PHASE_STOPPED) {
        stop_show(terminal, stop);
        return;
    }
    show_thread(terminal, stop, " has stopped too");
    cJSON_AddItemToArray(terminal->stops, cJSON_Duplicate(stop, true));
}

/* The server has ended a stop by itself, and has said why. */
static void take_continuation(Terminal *terminal, int thread) {
    for (int index = cJSON_GetArraySize(terminal->stops); index-- > 0;) {
        if (json_integer(cJSON_GetArrayItem(terminal->stops, index), "threadId", 0) == thread) {
            cJSON_DeleteItemFromArray(terminal->stops, index);
        }
    }
    if (thread == terminal->thread && terminal->phase == PHASE_STOPPED) {
        leave_stop(terminal);
        show_waiting_stop(terminal);
    }
}

/* Ctrl-C is for the newest process, since a parent mostly just waits for its workers. */
static void take_thread_event(Terminal *terminal, const cJSON *body) {
    int thread = (int)json_integer(body, "threadId", 0);
    int process = (int)json_integer(body, "processId", 0);
    bool is_stopped = terminal->phase == PHASE_STOPPED;
    terminal->first_process = terminal->first_process ? terminal->first_process : process;
    if (strcmp(json_string(body, "reason", ""), "exited") == 0) {
        if (is_stopped && thread == terminal->thread) {
            say(STYLE_FAINT, "[Thread %d has ended]\n", thread);
        }
        take_continuation(terminal, thread);
        terminal->thread = process != 0 && thread == terminal->thread ? 0 : terminal->thread;
    } else if (process != 0 && process != terminal->first_process) {
        terminal->has_workers = true;
        terminal->thread = is_stopped ? terminal->thread : thread;
    }
}

void exit_code_show(int code) {
    Text line = {0};
    exit_code_describe(code, &line);
    say(STYLE_PLAIN, "%s.\n", text_string(&line));
    text_free(&line);
}

static void show_exit(Terminal *terminal) {
    pty_lend_keys(false);
    exit_code_show(terminal->exit_code);
    terminal->phase = PHASE_ENDED;
}

static void show_output(const Terminal *terminal, const cJSON *body) {
    const char *category = json_string(body, "category", "");
    const char *output = json_string(body, "output", "");
    bool is_error = strcmp(category, "stderr") == 0;
    if (terminal->launches_far && (is_error || strcmp(category, "stdout") == 0)) {
        screen_relay(is_error ? stderr : stdout, output);
    } else if (!json_member(json_member(body, "data"), "exitCode")) {
        /* An adapter's words for an exit code are for editors, which do not show the event. */
        say(STYLE_PLAIN, "%s", output);
    }
}

void terminal_take_message(Terminal *terminal, cJSON *message) {
    pty_flush();
    const cJSON *body = json_member(message, "body");
    if (message_is(message, "event", "stopped")) {
        take_stop(terminal, body);
    } else if (message_is(message, "event", "continued")) {
        take_continuation(terminal, (int)json_integer(body, "threadId", 0));
    } else if (message_is(message, "event", "output")) {
        show_output(terminal, body);
        terminal->has_stacks |= json_member(json_member(body, "data"), "stacks") != NULL;
    } else if (message_is(message, "event", "breakpoint")) {
        breakpoints_update(terminal, body);
    } else if (message_is(message, "event", "moonstep/samples") && terminal->profile) {
        profile_add(terminal->profile, body);
    } else if (message_is(message, "event", "moonstep/captured")) {
        snapshot_save_capture(terminal, body);
    } else if (message_is(message, "event", "exited")) {
        terminal->exit_code = (int)json_integer(body, "exitCode", 0);
        show_exit(terminal);
    } else if (message_is(message, "response", "disconnect") && terminal->is_exec) {
        show_exit(terminal);
    } else if (message_is(message, "event", "thread")) {
        take_thread_event(terminal, body);
    } else if (message_is(message, "event", "terminated") && terminal->phase != PHASE_ENDED) {
        say(STYLE_PLAIN, "The program has ended.\n");
        terminal->phase = PHASE_ENDED;
    } else if (message_is(message, "response", "attach") && !json_is_true(message, "success")) {
        terminal_fail(terminal, json_string(message, "message", "refused"));
    }
    cJSON_Delete(message);
}

/* Gives whether there was one. */
static bool take_next(Terminal *terminal, int64_t timeout) {
    fflush(stdout);
    cJSON *message = client_receive(terminal->client, timeout);
    const char *failure = client_failure(terminal->client);
    if (message) {
        terminal_take_message(terminal, message);
        return true;
    }
    if (failure && terminal->phase != PHASE_ENDED) {
        say(STYLE_ERROR, "%s: %s.\n",
            terminal->is_far ? "The far side is out of reach" : "The program is gone", failure);
        terminal->is_cut_off = true;
        terminal->phase = PHASE_ENDED;
    }
    return false;
}

void terminal_await_message(Terminal *terminal) {
    take_next(terminal, CLIENT_WAIT_FOREVER);
}

/* A program that prints for ever must not keep a command from being run. */
void terminal_catch_up(Terminal *terminal) {
    enum {
        MESSAGE_LIMIT = 10 * 1000
    };
    int count = 0;
    while (count < MESSAGE_LIMIT && take_next(terminal, 0)) {
        count++;
    }
}

/* Gives whether there is a thread to pause. */
static bool request_pause(Terminal *terminal) {
    if (terminal->thread == 0) {
        cJSON *body = terminal_request(terminal, "threads", NULL);
        const cJSON *first = cJSON_GetArrayItem(json_member(body, "threads"), 0);
        terminal->thread = (int)json_integer(first, "id", 0);
        cJSON_Delete(body);
    }
    cJSON *body = terminal_insist(terminal, "pause", terminal_thread_arguments(terminal));
    bool is_pending = body != NULL;
    cJSON_Delete(body);
    return is_pending;
}

/* Takes one message, and gives whether the hint has been shown. The server sends the stacks when a
 * pause is late, unless it cannot read them. */
static bool hint_if_pause_is_late(Terminal *terminal, int interruptions) {
    enum {
        SILENCE_MILLISECONDS = 1000
    };
    bool is_late = (!take_next(terminal, SILENCE_MILLISECONDS) || terminal->has_stacks) &&
                   terminal->phase == PHASE_RUNNING && terminal->interruptions == interruptions;
    if (is_late) {
        say(STYLE_PLAIN, "The program has not stopped yet. Press Ctrl-C again for the prompt.\n");
    }
    return is_late;
}

/* A host that runs no Lua does not stop, so a second Ctrl-C gives the prompt back. */
static void take_messages_until_stop(Terminal *terminal, bool is_pausing, bool settles_for_stacks) {
    bool owes_hint = false;
    for (int heeded = 0; terminal->phase == PHASE_RUNNING;) {
        if (owes_hint && heeded == terminal->interruptions) {
            owes_hint = !hint_if_pause_is_late(terminal, heeded);
            continue;
        }
        if (heeded == terminal->interruptions) {
            bool is_settled = settles_for_stacks && terminal->has_stacks;
            if (!take_next(terminal, is_settled ? LATE_STOP_LIMIT : CLIENT_WAIT_FOREVER) &&
                is_settled) {
                return;
            }
            continue;
        }
        heeded = terminal->interruptions;
        say(STYLE_PLAIN, "\n");
        if (is_pausing) {
            say(STYLE_PLAIN, "The program is not running Lua now. It will stop when it does.\n");
            return;
        }
        is_pausing = owes_hint = true;
        if (!request_pause(terminal) && !client_failure(terminal->client)) {
            return;
        }
    }
}

static void await_stop(Terminal *terminal, bool is_pausing, bool settles_for_stacks) {
    terminal_start(terminal);
    terminal->has_stacks = false;
    pty_lend_keys(true);
    take_messages_until_stop(terminal, is_pausing, settles_for_stacks);
    pty_lend_keys(false);
}

void terminal_await_stop(Terminal *terminal) {
    await_stop(terminal, false, false);
}

static bool pause_program(Terminal *terminal, bool settles_for_stacks) {
    if (terminal->phase != PHASE_STOPPED &&
        (request_pause(terminal) || client_failure(terminal->client))) {
        await_stop(terminal, true, settles_for_stacks);
    }
    return terminal->phase == PHASE_STOPPED;
}

bool terminal_require_stop(Terminal *terminal) {
    return pause_program(terminal, false);
}

bool terminal_try_stop(Terminal *terminal) {
    return pause_program(terminal, true);
}

bool terminal_let_run(Terminal *terminal, const char *command, cJSON *arguments) {
    cJSON *body = terminal_insist(terminal, command, arguments);
    if (!body) {
        return false;
    }
    leave_stop(terminal);
    cJSON_Delete(body);
    return true;
}

void terminal_resume(Terminal *terminal, const char *command, cJSON *arguments) {
    if (terminal_let_run(terminal, command, arguments) &&
        (strcmp(command, "continue") != 0 || !show_waiting_stop(terminal))) {
        terminal_await_stop(terminal);
    }
}
