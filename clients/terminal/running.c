/* The commands that run the program, forwards and backwards, or change what it will run. */
#include <string.h>

#include "terminal/commands.h"

void command_continue(Terminal *terminal, char *argument) {
    (void)argument;
    if (terminal->phase == PHASE_STOPPED) {
        terminal_resume(terminal, "continue", terminal_thread_arguments(terminal));
    } else {
        terminal_await_stop(terminal);
    }
}

void command_pause(Terminal *terminal, char *argument) {
    (void)argument;
    terminal_try_stop(terminal);
}

/* Gives whether the step ran to its end, with nothing else stopping the program on the way. */
static bool step_once(Terminal *terminal, const char *command) {
    terminal->has_stepped = false;
    terminal_resume(terminal, command, terminal_thread_arguments(terminal));
    return terminal->has_stepped && terminal->interruptions == 0;
}

static void step_by(Terminal *terminal, const char *command, const char *argument) {
    int count = 0;
    if (!parse_number(argument, 1, &count)) {
        return;
    }
    while (count > 0 && step_once(terminal, command)) {
        count--;
    }
}

void command_next(Terminal *terminal, char *argument) {
    step_by(terminal, "next", argument);
}

void command_step(Terminal *terminal, char *argument) {
    step_by(terminal, "stepIn", argument);
}

void command_record(Terminal *terminal, char *argument) {
    bool records = !argument[0];
    if (!records && strcmp(argument, "stop") != 0) {
        say(STYLE_ERROR, "Usage: record [stop]\n");
        return;
    }
    cJSON *arguments = terminal_thread_arguments(terminal);
    cJSON_AddBoolToObject(arguments, "enabled", records);
    cJSON *body = terminal_request(terminal, "moonstep/record", arguments);
    if (body) {
        say(STYLE_PLAIN, records ? "Recording.\n" : "Not recording.\n");
    }
    cJSON_Delete(body);
}

void command_back(Terminal *terminal, char *argument) {
    step_by(terminal, "stepBack", argument);
}

/* One step can leave several frames: those of C functions, and those that an error unwinds. */
void command_finish(Terminal *terminal, char *argument) {
    (void)argument;
    int callers = terminal->depth - terminal->level - 1;
    int count = terminal->level + 1;
    while (count > 0 && step_once(terminal, "stepOut") && terminal->depth > callers) {
        count--;
    }
}

void command_reverse_continue(Terminal *terminal, char *argument) {
    (void)argument;
    step_once(terminal, "reverseContinue");
}

void command_restart_frame(Terminal *terminal, char *argument) {
    (void)argument;
    terminal_resume(terminal, "restartFrame", terminal_frame_arguments(terminal));
}

void command_jump(Terminal *terminal, char *argument) {
    int line = 0;
    if (!parse_number(argument, 0, &line) || !frame_select(terminal, 0)) {
        return;
    }
    cJSON *question = cJSON_CreateObject();
    cJSON_AddNumberToObject(question, "line", line);
    cJSON_AddItemToObject(question, "source", source_named(terminal, ""));
    cJSON *body = terminal_request(terminal, "gotoTargets", question);
    const cJSON *target = cJSON_GetArrayItem(json_member(body, "targets"), 0);
    if (target) {
        cJSON *arguments = terminal_thread_arguments(terminal);
        cJSON_AddNumberToObject(arguments, "targetId", (double)json_integer(target, "id", 0));
        terminal_resume(terminal, "goto", arguments);
    } else if (body) {
        say(STYLE_ERROR, "Line %d has no code to jump to.\n", line);
    }
    cJSON_Delete(body);
}

static void show_names(const cJSON *report, const char *list) {
    const cJSON *names = json_member(report, list);
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, names) {
        if (name == names->child) {
            say(STYLE_FAINT, "  %s: ", list);
        }
        say(STYLE_NAME, "%s", cJSON_IsString(name) ? name->valuestring : "?");
        say(STYLE_PLAIN, name->next ? ", " : "\n");
    }
}

static void show_reload(const cJSON *source, const cJSON *report) {
    say(STYLE_PLAIN, "Reloaded %s.\n", source_title(source));
    show_names(report, "replaced");
    show_names(report, "added");
    show_names(report, "changed");
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, json_member(report, "leftOut")) {
        say(STYLE_PLAIN, "  left out %s, line %d: %s\n", json_string(item, "name", "?"),
            (int)json_integer(item, "line", 0), json_string(item, "reason", ""));
    }
    cJSON_ArrayForEach(item, json_member(report, "failures")) {
        say(STYLE_PLAIN, "  not in thread %d: %s\n", (int)json_integer(item, "threadId", 0),
            json_string(item, "message", ""));
    }
}

void command_reload(Terminal *terminal, char *argument) {
    cJSON *source = source_named(terminal, argument);
    if (!source) {
        return;
    }
    terminal_start(terminal);
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddItemToObject(arguments, "source", cJSON_Duplicate(source, true));
    cJSON *body = terminal_request(terminal, "moonstep/reload", arguments);
    if (body) {
        show_reload(source, body);
        breakpoints_follow_edits(terminal, source);
    }
    cJSON_Delete(body);
    cJSON_Delete(source);
}

static cJSON *find_stop(const Terminal *terminal, int64_t thread) {
    cJSON *stop = NULL;
    cJSON_ArrayForEach(stop, terminal->stops) {
        if (json_integer(stop, "threadId", 0) == thread) {
            break;
        }
    }
    return stop;
}

static void select_thread(Terminal *terminal, int thread) {
    if (terminal->phase == PHASE_STOPPED) {
        cJSON_AddItemToArray(terminal->stops, cJSON_Duplicate(terminal->stop, true));
        terminal->phase = PHASE_RUNNING;
    }
    terminal->thread = thread;
    cJSON_Delete(terminal->frame);
    terminal->frame = NULL;
    cJSON *stop = cJSON_DetachItemViaPointer(terminal->stops, find_stop(terminal, thread));
    if (stop) {
        stop_show(terminal, stop);
    } else {
        say(STYLE_PLAIN, "Thread %d is running.\n", thread);
    }
    cJSON_Delete(stop);
}

static void list_thread(const Terminal *terminal, int thread, const char *name) {
    bool is_selected = thread == terminal->thread;
    bool is_stopped =
        is_selected ? terminal->phase == PHASE_STOPPED : !!find_stop(terminal, thread);
    say(STYLE_PLAIN, "%c %d  %s (%s)\n", is_selected ? '*' : ' ', thread, name,
        is_stopped ? "stopped" : "running");
}

void command_thread(Terminal *terminal, char *argument) {
    int chosen = 0;
    if (!parse_number(argument, 0, &chosen)) {
        return;
    }
    cJSON *body = terminal_request(terminal, "threads", NULL);
    const cJSON *thread = NULL;
    cJSON_ArrayForEach(thread, json_member(body, "threads")) {
        int number = (int)json_integer(thread, "id", 0);
        if (!argument[0]) {
            list_thread(terminal, number, json_string(thread, "name", ""));
        } else if (number == chosen) {
            break;
        }
    }
    if (thread) {
        select_thread(terminal, chosen);
    } else if (argument[0]) {
        say(STYLE_ERROR, "There is no thread %d.\n", chosen);
    }
    cJSON_Delete(body);
}
