#include "stacks/report.h"

#include <inttypes.h>
#include <string.h>
#include <uv.h>

#include "stacks/luajit.h"
#include "stacks/names.h"
#include "stacks/states.h"

static void add_address(cJSON *object, uint64_t address) {
    Text text = {0};
    text_format(&text, "0x%" PRIx64, address);
    cJSON_AddStringToObject(object, "address", text_string(&text));
    text_free(&text);
}

static void add_note(cJSON *state, const char *note) {
    cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(state, "notes"),
                         cJSON_CreateString(note));
}

static void add_locals(cJSON *object, const StackSample *sample, const RemoteFrame *frame) {
    cJSON *locals = cJSON_AddArrayToObject(object, "locals");
    for (size_t index = 0; index < sample->variables.count; index++) {
        const SampledVariable *variable = &sample->variables.items[index];
        if (variable->type && sample_frame_has(frame, variable)) {
            const char *name = sample->texts.bytes + variable->name;
            cJSON *local = json_append_object(locals);
            json_add_bytes(local, "name", name, strlen(name));
            cJSON_AddStringToObject(local, "type", variable->type);
            cJSON_AddStringToObject(local, "value", sample->texts.bytes + variable->shown);
        }
    }
}

static void add_place(cJSON *object, const RemoteState *state, const RemoteFrame *frame) {
    Text source = {0};
    function_append_source(state, &frame->function, &source);
    json_add_bytes(object, "source", text_string(&source), source.length);
    text_free(&source);
    int line = function_line(state, &frame->function, frame->position);
    if (line > 0) {
        cJSON_AddNumberToObject(object, "line", line);
    }
    if (frame->function.first_line > 0) {
        cJSON_AddNumberToObject(object, "lineDefined", frame->function.first_line);
    }
    cJSON_AddBoolToObject(object, "approximate", frame->is_approximate);
    cJSON_AddBoolToObject(object, "compiled", frame->is_compiled);
    cJSON_AddBoolToObject(object, "tailCalled", frame->is_tail_called);
}

static void add_frames(cJSON *coroutines, const RemoteState *state, const StackSample *sample,
                       const Text *names, bool wants_locals) {
    cJSON *frames = NULL;
    for (size_t index = 0; index < sample->frames.list.count; index++) {
        const RemoteFrame *frame = &sample->frames.list.items[index];
        if (index == 0 || frame->thread != frame[-1].thread) {
            cJSON *coroutine = json_append_object(coroutines);
            add_address(coroutine, frame->thread);
            cJSON_AddBoolToObject(coroutine, "main", frame->thread == state->main_thread);
            frames = cJSON_AddArrayToObject(coroutine, "frames");
        }
        cJSON *object = json_append_object(frames);
        if (names[index].length > 0) {
            json_add_bytes(object, "name", names[index].bytes, names[index].length);
        }
        cJSON_AddStringToObject(object, "kind", frame->function.prototype ? "Lua" : "C");
        if (frame->function.prototype) {
            add_place(object, state, frame);
        }
        if (frame->function.prototype && wants_locals) {
            add_locals(object, sample, frame);
        }
    }
}

static void add_notes(cJSON *object, const RemoteState *state, const StackSample *sample,
                      bool wants_locals) {
    const RemoteFrames *frames = &sample->frames;
    const RemoteFrame *innermost = frames->list.count > 0 ? &frames->list.items[0] : NULL;
    if (frames->is_outdated) {
        add_note(object, "LuaJIT's interpreter keeps its place in registers. This is where it last "
                         "saved it: it may have entered or left functions since.");
    } else if (sample->frames.lacks_newer) {
        add_note(object, "Newer calls came and went too fast to be read.");
    } else if (!innermost) {
        add_note(object, "It is running no Lua now.");
    }
    if (innermost && innermost->is_compiled) {
        add_note(object, "Compiled code is running. Its line is where it starts, and the calls and "
                         "locals inside it do not show.");
    } else if (innermost && innermost->is_approximate && wants_locals) {
        add_note(object, "A frame with an approximate line shows only the locals that are certain "
                         "to be in scope.");
    }
    if (innermost && wants_locals && remote_layout(state)->family == FAMILY_LUAJIT &&
        luajit_has_traces(state)) {
        add_note(object, "LuaJIT has compiled some code. There a local that is not read again may "
                         "show an older value.");
    }
    if (frames->is_cut) {
        add_note(object, "Older frames are left out.");
    }
}

/* Gives whether it could be read. */
static bool add_state(cJSON *states, const RemoteState *state, bool wants_locals) {
    StackSample sample;
    bool is_read = sample_take(state, wants_locals, &sample);
    size_t count = sample.frames.list.count;
    Text *names = is_read ? calloc(count + 1, sizeof *names) : NULL;
    is_read = names != NULL;
    if (remote_state_is_open(state)) {
        cJSON *object = json_append_object(states);
        cJSON_AddStringToObject(object, "lua", state->lua->name);
        add_address(object, state->main_thread);
        cJSON *coroutines = cJSON_AddArrayToObject(object, "coroutines");
        cJSON_AddArrayToObject(object, "notes");
        if (is_read) {
            names_find(state, &sample, names);
            add_frames(coroutines, state, &sample, names, wants_locals);
            add_notes(object, state, &sample, wants_locals);
        } else {
            add_note(object, "Its stack passes no check, and is not shown.");
        }
    }
    for (size_t index = 0; names && index < count; index++) {
        text_free(&names[index]);
    }
    free(names);
    sample_free(&sample);
    return is_read;
}

static cJSON *describe(const RemoteProcess *process, int pid, bool wants_locals, Text *error) {
    cJSON *report = cJSON_CreateObject();
    cJSON_AddNumberToObject(report, "pid", pid == PROCESS_SELF ? uv_os_getpid() : pid);
    cJSON *states = cJSON_AddArrayToObject(report, "states");
    bool is_any_read = false;
    for (size_t index = 0; index < process->states.count; index++) {
        is_any_read |= add_state(states, &process->states.items[index], wants_locals);
    }
    if (cJSON_GetArraySize(states) == 0) {
        remote_process_explain_absence(process, pid, error);
    } else if (!is_any_read) {
        text_format(error,
                    "no stack of process %d passes its checks: its Lua may have been built with a "
                    "layout that Moonstep does not know",
                    pid);
    } else {
        return report;
    }
    cJSON_Delete(report);
    return NULL;
}

cJSON *report_read(int pid, bool wants_locals, Text *error) {
    RemoteProcess process;
    int status = remote_process_open(&process, pid);
    cJSON *report = status == 0 ? describe(&process, pid, wants_locals, error) : NULL;
    remote_process_close(&process);
    if (status < 0) {
        char reason[REFUSAL_CAPACITY];
        process_explain_refusal(pid, status, reason);
        text_format(error, "cannot read process %d: %s", pid, reason);
    }
    return report;
}
