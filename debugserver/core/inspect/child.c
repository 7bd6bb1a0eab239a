#include "core/inspect/child.h"

#include <stdlib.h>
#include <string.h>

#include "core/evaluate/cdata.h"
#include "core/evaluate/evaluate.h"
#include "core/evaluate/preview.h"
#include "core/evaluate/variable.h"
#include "core/inspect/key_walk.h"
#include "text/encoding.h"

enum {
    /* Down a long chain of tables, the paths would take quadratic space. */
    PATH_LIMIT = 1024,
    SUMMARY_WIDTH = 80,
};

/* A child while it is being read. Each reader pushes its value. */
typedef struct Reading {
    Listing *listing;
    lua_State *thread;
    int number;
    Text *path;
    Child child;
} Reading;

/* Whether, in the handle's frame, the bare name means a variable of this kind. */
static bool is_visible(const Reading *reading, const char *name, VariableKind kind) {
    Activation activation;
    Frame frame = reading->listing->handle->frame;
    return frame.thread && activation_open(&activation, frame) &&
           variable_find_own(&activation, reading->thread, name).kind == kind;
}

static void extend_path(Reading *reading) {
    const Handle *parent = reading->listing->handle;
    const char *name = text_string(reading->child.name);
    bool is_bare = name[0] != '[';
    if (parent->kind == HANDLE_GLOBALS && is_bare && is_visible(reading, name, VARIABLE_GLOBAL)) {
        text_append_string(reading->path, name);
    } else if (parent->path[0] && strlen(parent->path) < PATH_LIMIT) {
        text_format(reading->path, "%s%s%s", parent->path, is_bare ? "." : "", name);
    }
}

static void read_field(Reading *reading, RowKind kind) {
    Listing *listing = reading->listing;
    lua_State *thread = reading->thread;
    int key = reading->child.place.key;
    if (kind == ROW_ITEM) {
        lua_pushinteger(thread, reading->number);
    } else if (listing->is_unsorted) {
        key_walk_push(thread, listing->table, listing->keys, reading->number);
    } else {
        lua_rawgeti(thread, listing->keys, reading->number);
    }
    lua_replace(thread, key);
    bool is_readable = preview_key(listing->inspector->evaluator, reading->child.name, thread, key);
    if (listing->table == listing->value) {
        reading->child.place.kind = PLACE_FIELD;
        if (is_readable) {
            extend_path(reading);
        }
    }
    lua_pushvalue(thread, key);
    lua_rawget(thread, listing->table);
}

/* Memory that can be read may still not be writable, so these are not offered for change. */
static void read_cdata_member(Reading *reading, RowKind kind) {
    Listing *listing = reading->listing;
    lua_State *thread = reading->thread;
    if (kind == ROW_ELEMENT) {
        lua_pushinteger(thread, reading->number - 1);
    } else {
        lua_rawgeti(thread, listing->keys, reading->number);
    }
    lua_replace(thread, reading->child.place.key);
    preview_key(listing->inspector->evaluator, reading->child.name, thread, -1);
    if (cdata_push_member(thread, listing->value)) {
        extend_path(reading);
    } else {
        text_append_string(reading->child.summary, "(memory that cannot be read)");
        reading->child.is_unreadable = true;
    }
}

static void read_result(Reading *reading) {
    const Listing *listing = reading->listing;
    const char *expression = lua_tostring(reading->thread, listing->value);
    evaluate(listing->inspector->evaluator, listing->handle->frame, expression,
             EVALUATE_EXPRESSION);
    text_append_string(reading->child.name, expression);
    text_append_string(reading->path, listing->handle->path);
}

static const char *push_local(Reading *reading, int number) {
    Activation *activation = &reading->listing->activation;
    const char *name = activation_push_local(activation, reading->thread, number);
    if (!name) {
        luaL_error(reading->thread, "the frame has ended");
    }
    reading->child.place = (ValuePlace){PLACE_LOCAL, activation->frame, number, 0, 0};
    return name;
}

static int count_shadowing(Reading *reading, const char *name) {
    int count = 0;
    for (int number = reading->number + 1;; number++) {
        const char *later =
            activation_local_name(&reading->listing->activation, reading->thread, number);
        if (!later || activation_is_temporary(later)) {
            return count;
        }
        count += strcmp(later, name) == 0;
    }
}

static void read_local(Reading *reading) {
    const char *name = push_local(reading, reading->number);
    int shadowing = count_shadowing(reading, name);
    text_append_string(reading->child.name, name);
    if (shadowing == 1) {
        text_append_string(reading->child.name, " (shadowed)");
    } else if (shadowing > 1) {
        text_format(reading->child.name, " (shadowed %d)", shadowing);
    } else if (reading->listing->handle->kind == HANDLE_LOCALS) {
        text_append_string(reading->path, name);
    }
    if (activation_is_dropped(&reading->listing->activation, reading->thread, reading->number)) {
        lua_pop(reading->thread, 1);
        lua_pushnil(reading->thread);
        text_append_string(reading->child.summary, "(optimized away)");
        reading->child.is_unreadable = true;
        reading->child.place.kind = PLACE_NONE;
    }
}

static void read_vararg(Reading *reading) {
    push_local(reading, -reading->number);
    text_format(reading->child.name, "[%d]", reading->number);
    if (reading->listing->handle->path[0]) {
        text_format(reading->path, "(select(%d, ...))", reading->number);
    }
}

static void read_varargs(Reading *reading) {
    Text *summary = reading->child.summary;
    Preview preview = preview_create(reading->listing->inspector->evaluator);
    Activation *activation = &reading->listing->activation;
    for (int number = 1; activation_push_local(activation, reading->thread, -number); number++) {
        text_append_string(summary, number > 1 ? ", " : "");
        if (summary->length > SUMMARY_WIDTH) {
            text_append_string(summary, "…");
            lua_pop(reading->thread, 1);
            break;
        }
        preview_brief(&preview, summary, reading->thread, -1);
        lua_pop(reading->thread, 1);
    }
    text_append_string(reading->child.name, "...");
    if (reading->listing->handle->kind == HANDLE_LOCALS) {
        text_append_string(reading->path, "...");
    }
    reading->child.handle.kind = HANDLE_VARARGS;
    lua_pushnil(reading->thread);
}

/* A C function trusts its upvalues, so they are not offered for change. */
static void read_upvalue(Reading *reading) {
    Listing *listing = reading->listing;
    const char *name = lua_getupvalue(reading->thread, listing->value, reading->number);
    bool is_named = name[0] && !activation_is_internal(name);
    if (is_named) {
        text_append_string(reading->child.name, name);
    } else {
        text_format(reading->child.name, "(upvalue %d)", reading->number);
    }
    if (!lua_iscfunction(reading->thread, listing->value)) {
        reading->child.place.kind = PLACE_UPVALUE;
    }
    if (listing->handle->kind == HANDLE_UPVALUES && is_visible(reading, name, VARIABLE_UPVALUE)) {
        text_append_string(reading->path, is_named ? name : "");
    }
}

static void read_frame(Reading *reading) {
    Frame frame = {lua_tothread(reading->thread, reading->listing->value), reading->number - 1};
    Activation activation;
    if (!activation_open(&activation, frame)) {
        luaL_error(reading->thread, "the frame has ended");
    }
    lua_getinfo(frame.thread, "n", &activation.record);
    const char *name = activation.record.name;
    text_format(reading->child.name, "#%d", frame.level);
    if (name && name[0]) {
        text_format(reading->child.name, " %s", name);
    }
    preview_position(reading->child.summary, &activation.record, activation.record.currentline);
    reading->child.handle.kind = HANDLE_FRAME;
    reading->child.handle.frame = frame;
    lua_pushnil(reading->thread);
}

static void name_virtual(Reading *reading, const char *name) {
    if (reading->number > 1) {
        text_format(reading->child.name, "[%s %d]", name, reading->number);
    } else {
        text_format(reading->child.name, "[%s]", name);
    }
    reading->child.is_virtual = true;
}

/* Another way to look at the listing's own value. */
static void read_aspect(Reading *reading, const char *name, HandleKind kind, const char *summary) {
    name_virtual(reading, name);
    text_append_string(reading->child.summary, summary);
    reading->child.handle.kind = kind;
    lua_pushvalue(reading->thread, reading->listing->value);
}

static void read_source(Reading *reading) {
    lua_Debug record;
    lua_pushvalue(reading->thread, reading->listing->value);
    lua_getinfo(reading->thread, ">S", &record);
    read_aspect(reading, "source", HANDLE_VALUE, "");
    preview_position(reading->child.summary, &record, record.linedefined);
}

static void read_returned(Reading *reading) {
    name_virtual(reading, "return value");
    stack_push_returned(reading->listing->inspector->evaluator->stack);
    lua_rawgeti(reading->thread, -1, reading->number);
    lua_remove(reading->thread, -2);
}

static void read_body(Reading *reading) {
    lua_State *coroutine = lua_tothread(reading->thread, reading->listing->value);
    name_virtual(reading, "function");
    if (!lua_checkstack(coroutine, 1) || lua_gettop(coroutine) == 0) {
        luaL_error(reading->thread, "the coroutine cannot be read");
    }
    lua_pushvalue(coroutine, 1);
    lua_xmove(coroutine, reading->thread, 1);
}

static void read_row(Reading *reading, RowKind kind) {
    Listing *listing = reading->listing;
    switch (kind) {
    case ROW_ITEM:
    case ROW_ENTRY:
        read_field(reading, kind);
        break;
    case ROW_ELEMENT:
    case ROW_MEMBER:
        read_cdata_member(reading, kind);
        break;
    case ROW_TEXT:
        name_virtual(reading, "string");
        cdata_push_text(reading->thread, listing->value);
        break;
    case ROW_RESULT:
        read_result(reading);
        break;
    case ROW_DEFERRED:
        read_aspect(reading, "value", HANDLE_DEFERRED, "expand to evaluate");
        text_append_string(reading->path, listing->handle->path);
        reading->child.is_lazy = true;
        break;
    case ROW_VARARG:
        read_vararg(reading);
        break;
    case ROW_FRAME:
        read_frame(reading);
        break;
    case ROW_LOCAL:
        read_local(reading);
        break;
    case ROW_UPVALUE:
        read_upvalue(reading);
        break;
    case ROW_VARARGS:
        read_varargs(reading);
        break;
    case ROW_RETURNED:
        read_returned(reading);
        break;
    case ROW_ERROR:
        name_virtual(reading, "error");
        stack_push_error(listing->inspector->evaluator->stack);
        break;
    case ROW_FUNCTION:
        name_virtual(reading, "function");
        activation_push_function(&listing->activation, reading->thread);
        break;
    case ROW_BODY:
        read_body(reading);
        break;
    case ROW_SOURCE:
        read_source(reading);
        break;
    case ROW_USER_VALUE:
        name_virtual(reading, "user value");
        compat_push_user_value(reading->thread, listing->value, reading->number);
        break;
    case ROW_METATABLE:
        name_virtual(reading, "metatable");
        lua_getmetatable(reading->thread, listing->value);
        break;
    case ROW_RAW:
        read_aspect(reading, "raw", HANDLE_RAW, "without __debugview");
        text_append_string(reading->path, listing->handle->path);
        break;
    case ROW_PAIRS:
        read_aspect(reading, "pairs", HANDLE_PAIRS, "expand to run __pairs");
        break;
    case ROW_TOSTRING:
        read_aspect(reading, "tostring", HANDLE_TOSTRING, "expand to run __tostring");
        reading->child.is_lazy = true;
        break;
    }
}

Child child_push(Listing *listing, int position) {
    Inspector *inspector = listing->inspector;
    Row row = listing_row(listing, position);
    lua_pushnil(listing->thread);
    int key = lua_gettop(listing->thread);
    Child child = {
        .name = inspector_scratch(inspector, SCRATCH_NAME),
        .summary = inspector_scratch(inspector, SCRATCH_VALUE),
        .handle = {.kind = HANDLE_VALUE, .frame = listing->handle->frame},
        .place = {.number = row.number, .owner = listing->value, .key = key},
    };
    Reading reading = {listing, listing->thread, row.number,
                       inspector_scratch(inspector, SCRATCH_PATH), child};
    read_row(&reading, row.kind);
    /* A sibling's __tostring may have removed the value, which then reads as nil. */
    lua_settop(listing->thread, key + 1);
    reading.child.handle.path = text_string(reading.path);
    return reading.child;
}

/* An index such as [12] gives its own position away. */
static int guess_position(const Listing *listing, const char *name) {
    long number = name[0] == '[' ? strtol(name + 1, NULL, 10) : 0;
    return number >= 1 && number <= listing->indexed ? (int)number - 1 : listing->indexed;
}

Child child_push_named(Listing *listing, const char *name) {
    int count = listing_count(listing);
    int first = guess_position(listing, name);
    for (int tried = 0; tried < count; tried++) {
        Child child = child_push(listing, (first + tried) % count);
        if (strcmp(text_string(child.name), name) == 0) {
            return child;
        }
        lua_pop(listing->thread, 2);
    }
    luaL_error(listing->thread, "there is no variable '%s' here", name);
    return (Child){0};
}

void place_set(const ValuePlace *place, lua_State *thread) {
    Activation activation;
    if (place->kind == PLACE_FIELD) {
        lua_pushvalue(thread, place->key);
        lua_insert(thread, -2);
        lua_rawset(thread, place->owner);
    } else if (place->kind == PLACE_UPVALUE) {
        compat_set_upvalue(thread, place->owner, place->number);
    } else if (!activation_open(&activation, place->frame) ||
               !activation_set_local(&activation, thread, place->number)) {
        luaL_error(thread, "the frame has ended");
    }
}
