#include "stacks/names.h"

#include <string.h>

enum {
    /* Searching stops after this many fields, which take a few milliseconds. */
    FIELD_LIMIT = 20 * 1000,
    INHERITANCE_LIMIT = 8,
};

typedef struct NameSearch {
    const RemoteState *state;
    const StackSample *sample;
    Text *names;
    size_t missing_count;
    int field_count;
    const char *table_name; /* Of the table that is being searched. It may be empty. */
} NameSearch;

static bool goes_on(const NameSearch *search) {
    return search->missing_count > 0 && search->field_count < FIELD_LIMIT;
}

/* Gives the name to each frame of this function that has none. `key` is a string, or 0. */
static void offer(NameSearch *search, RemoteValue value, const char *prefix, uint64_t key) {
    const RemoteFrames *frames = &search->sample->frames;
    for (size_t index = 0; index < frames->list.count && remote_is_function(value); index++) {
        Text *name = &search->names[index];
        if (frames->list.items[index].value.payload != value.payload || name->length > 0) {
            continue;
        }
        text_format(name, "%s%s", prefix, prefix[0] && key ? "." : "");
        if (key && remote_append_string(search->state, key, VARIABLE_NAME_LIMIT, name) < 0) {
            text_truncate(name, 0);
        }
        search->missing_count -= name->length > 0;
    }
}

static void offer_field(void *context, uint64_t key, RemoteValue value) {
    NameSearch *search = context;
    search->field_count++;
    offer(search, value, search->table_name, key);
}

static void search_table(NameSearch *search, const char *name, RemoteValue table) {
    search->table_name = name;
    if (goes_on(search)) {
        remote_visit_fields(search->state, table, offer_field, search);
    }
}

static void search_module(void *context, uint64_t key, RemoteValue module) {
    NameSearch *search = context;
    Text name = {0};
    if (goes_on(search) &&
        remote_append_string(search->state, key, VARIABLE_NAME_LIMIT, &name) > 0) {
        offer(search, module, text_string(&name), 0);
        search_table(search, text_string(&name), module);
    }
    text_free(&name);
}

/* The oldest comes first, since that is where a function is declared, and not just passed on. */
static void search_variables(NameSearch *search, bool looks_inside) {
    const StackSample *sample = search->sample;
    size_t frame = sample->frames.list.count;
    for (size_t index = sample->variables.count; index-- > 0 && goes_on(search);) {
        const SampledVariable *variable = &sample->variables.items[index];
        while (frame > 0 && sample->frames.list.items[frame - 1].slot != variable->frame_slot) {
            frame--;
        }
        if (frame == 0 || !sample_frame_has(&sample->frames.list.items[frame - 1], variable)) {
            continue;
        }
        const char *name = sample->texts.bytes + variable->name;
        if (looks_inside) {
            search_table(search, strcmp(name, "_ENV") == 0 ? "" : name, variable->value);
        } else {
            offer(search, variable->value, name, 0);
        }
    }
}

/* A method is in its first argument, or in that one's metatable, or where `__index` leads. */
static void search_methods(NameSearch *search, const RemoteFrame *frame) {
    RemoteValue holder = remote_value(search->state, frame->base);
    for (int depth = 0; depth < INHERITANCE_LIMIT && holder.kind != KIND_NIL; depth++) {
        RemoteValue metatable = remote_metatable(search->state, holder);
        search_table(search, "", holder);
        search_table(search, "", metatable);
        holder = remote_field(search->state, metatable, "__index");
    }
}

void names_find(const RemoteState *state, const StackSample *sample, Text *names) {
    const RemoteFrames *frames = &sample->frames;
    NameSearch search = {state, sample, names, frames->list.count, 0, ""};
    for (size_t index = 0; index < frames->list.count; index++) {
        const RemoteFunction *function = &frames->list.items[index].function;
        if (function->prototype && function->first_line == 0 && function->code_count > 0 &&
            function_line(state, function, function->code_count - 1) > 0) {
            text_append_string(&names[index], "main chunk");
            search.missing_count--;
        }
    }
    RemoteValue modules = remote_modules(state);
    search_table(&search, "", remote_field(state, modules, "_G"));
    remote_visit_fields(state, modules, search_module, &search);
    search.field_count = 0;
    search_variables(&search, false);
    for (size_t index = 0; index < frames->list.count && goes_on(&search); index++) {
        if (names[index].length == 0) {
            search_methods(&search, &frames->list.items[index]);
        }
    }
    search_variables(&search, true);
}
