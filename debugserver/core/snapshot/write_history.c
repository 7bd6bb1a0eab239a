/* Takes the copy of the state back through its history, and writes what differs at each moment.
 *
 * An object is written as it is at the newest moment that can reach it, so its later changes, and
 * all those of an object that no moment reaches, are left out.
 */
#include <math.h>

#include "core/snapshot/writer.h"
#include "moonstep_snapshot.h"

enum {
    /* It bounds the wait at a crash, and the memory that opening the file takes. */
    MOMENT_LIMIT = 200000
};

typedef struct HistoryWriter {
    StateWriter *writer;
    lua_State *thread;
    SectionWriter *section;
    /* Its stack holds one table, of what has been written: for each upvalue, its value by its
     * number, and for each coroutine, the items of each frame by its depth. */
    lua_State *keeper;
    const void *measured; /* The last table whose length this moment has told. */
    uint32_t followed;    /* The count of objects whose changes are asked for. */
} HistoryWriter;

static void put_coroutine(const HistoryWriter *history, lua_State *coroutine) {
    if (coroutine) {
        compat_push_thread(history->thread, coroutine);
    } else {
        lua_pushnil(history->thread);
    }
    writer_put_top(history->writer, history->section);
}

static void put_boolean(const HistoryWriter *history, bool truth) {
    encode_special(history->section, truth ? SPECIAL_TRUE : SPECIAL_FALSE);
}

static void start_change(const HistoryWriter *history, SavedChangeKind kind, lua_State *coroutine,
                         int depth) {
    encode_number(history->section, kind);
    put_coroutine(history, coroutine);
    encode_integer(history->section, depth);
}

static void push_written(const HistoryWriter *history) {
    lua_pushvalue(history->keeper, 1);
    lua_xmove(history->keeper, history->thread, 1);
}

/* Replaces the table on top by the one that it has under the key, which is made if need be. */
static void enter_table(lua_State *thread, lua_Integer key) {
    if (lua_rawgeti(thread, -1, key) == LUA_TNIL) {
        lua_pop(thread, 1);
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, -3, key);
    }
    lua_remove(thread, -2);
}

/* Whether the value on top differs from that under the key in the table below it, which then gets
 * it. There the table itself stands for nil. Floats that are equal may still differ in sign. */
static bool is_news(lua_State *thread, lua_Integer key) {
    lua_pushvalue(thread, lua_isnil(thread, -1) ? -2 : -1);
    lua_rawgeti(thread, -3, key);
    bool is_same = lua_rawequal(thread, -1, -2) &&
                   (lua_type(thread, -1) != LUA_TNUMBER ||
                    (lua_isinteger(thread, -1) == lua_isinteger(thread, -2) &&
                     !signbit(lua_tonumber(thread, -1)) == !signbit(lua_tonumber(thread, -2))));
    lua_pop(thread, 1);
    lua_rawseti(thread, -3, key);
    return !is_same;
}

/* ---- Frames ---- */

typedef struct FrameWriter {
    const HistoryWriter *history;
    lua_State *coroutine;
    int depth;
} FrameWriter;

/* Pops the value. A name is written in its place, if there is one. */
static void put_item(const FrameWriter *frame, int item, const char *name) {
    const HistoryWriter *history = frame->history;
    if (is_news(history->thread, item + 1)) {
        start_change(history, SAVED_ITEM, frame->coroutine, frame->depth);
        encode_integer(history->section, item);
        if (!name) {
            writer_put_top(history->writer, history->section);
            return;
        }
        writer_put_name(history->writer, history->section, name);
    }
    lua_pop(history->thread, 1);
}

static void put_count(const FrameWriter *frame, int item, int count) {
    lua_pushinteger(frame->history->thread, count);
    put_item(frame, item, NULL);
}

static lua_Debug find_frame(const HistoryWriter *history, lua_State *coroutine, int depth) {
    lua_Debug record;
    if (!lua_checkstack(coroutine, 2) ||
        !lua_getstack(coroutine, probe_depth(coroutine) - depth, &record)) {
        luaL_error(history->thread, "a frame cannot be read");
    }
    return record;
}

static void put_frame(void *context, lua_State *coroutine, int depth) {
    const HistoryWriter *history = context;
    lua_State *thread = history->thread;
    const FrameWriter frame = {history, coroutine, depth};
    lua_Debug record = find_frame(history, coroutine, depth);
    push_written(history);
    enter_table(thread, -(lua_Integer)(uintptr_t)coroutine);
    enter_table(thread, depth);
    lua_getinfo(coroutine, "l", &record);
    put_count(&frame, ITEM_LINE, record.currentline > 0 ? record.currentline : 0);
    int item = ITEM_FIRST_VARIABLE;
    int count = 0;
    for (const char *name; (name = lua_getlocal(coroutine, &record, count + 1)); count++) {
        lua_pushlightuserdata(thread, (void *)name);
        put_item(&frame, item++, name);
        lua_xmove(coroutine, thread, 1);
        put_item(&frame, item++, NULL);
    }
    put_count(&frame, ITEM_LOCAL_COUNT, count);
    for (count = 0; lua_getlocal(coroutine, &record, -count - 1); count++) {
        lua_xmove(coroutine, thread, 1);
        put_item(&frame, item++, NULL);
    }
    put_count(&frame, ITEM_VARARG_COUNT, count);
    lua_pop(thread, 1);
}

static void put_call(const HistoryWriter *history, lua_State *coroutine, int depth) {
    StateWriter *writer = history->writer;
    lua_Debug record = find_frame(history, coroutine, depth);
    start_change(history, SAVED_CALL, coroutine, depth);
    lua_getinfo(coroutine, "Sntf", &record);
    lua_xmove(coroutine, history->thread, 1);
    writer_put_top(writer, history->section);
    const Chunk *chunk =
        engine_known_chunk(writer->debuggee->engine, coroutine, probe_depth(coroutine) - depth);
    encode_integer(history->section,
                   chunk ? (int64_t)writer_number_source(writer, &record, chunk) + 1 : 0);
    put_boolean(history, record.istailcall);
    writer_put_name(writer, history->section, record.name);
    writer_put_name(writer, history->section, record.name ? record.namewhat : NULL);
}

static void put_stack(void *context, lua_State *coroutine, HistoryStack stack) {
    const HistoryWriter *history = context;
    int top = probe_depth(coroutine);
    for (int depth = stack.kept > 0 ? stack.kept : 1; depth <= top; depth++) {
        if (depth > stack.kept) {
            put_call(history, coroutine, depth);
        }
        put_frame(context, coroutine, depth);
    }
    if (!stack.is_reshaped) {
        return;
    }
    start_change(history, SAVED_STACK, coroutine, top);
    encode_integer(history->section, stack.kept);
    encode_integer(history->section, stack.ended);
    encode_integer(history->section, writer_saved_status(coroutine));
    put_coroutine(history, probe_resumer(coroutine));
    if (top > 0 || lua_gettop(coroutine) == 0) {
        encode_special(history->section, SPECIAL_NIL);
    } else if (lua_isnil(coroutine, 1) || !lua_checkstack(coroutine, 1)) {
        put_boolean(history, false);
    } else {
        lua_pushvalue(coroutine, 1);
        lua_xmove(coroutine, history->thread, 1);
        writer_put_top(history->writer, history->section);
    }
}

/* ---- The other changes ---- */

static void put_moment(void *context, lua_State *running, bool starts_line) {
    HistoryWriter *history = context;
    history->measured = NULL;
    encode_number(history->section, SAVED_MOMENT);
    put_coroutine(history, running);
    put_boolean(history, starts_line);
}

/* Pops the fields, of which the first is the lowest. */
static void put_change(const HistoryWriter *history, SavedChangeKind kind, int count) {
    encode_number(history->section, kind);
    for (; count > 0; count--) {
        lua_rotate(history->thread, -count, -1);
        writer_put_top(history->writer, history->section);
    }
}

static void put_field(void *context) {
    HistoryWriter *history = context;
    lua_State *thread = history->thread;
    if (history->measured != lua_topointer(thread, -3)) {
        history->measured = lua_topointer(thread, -3);
        lua_pushvalue(thread, -3);
        lua_pushinteger(thread, (lua_Integer)lua_rawlen(thread, -1));
        put_change(history, SAVED_LENGTH, 2);
    }
    put_change(history, SAVED_FIELD, 3);
}

static void put_metatable(void *context) {
    const HistoryWriter *history = context;
    if (!lua_getmetatable(history->thread, -1)) {
        lua_pushnil(history->thread);
    }
    put_change(history, SAVED_METATABLE, 2);
}

static void put_upvalue(void *context, const void *id) {
    const HistoryWriter *history = context;
    lua_State *thread = history->thread;
    int top = lua_gettop(thread);
    uint32_t number;
    push_written(history);
    lua_pushvalue(thread, top);
    if (writer_find_address(history->writer, (uintptr_t)id, &number) && is_news(thread, number)) {
        lua_pushinteger(thread, number);
        lua_insert(thread, -2);
        put_change(history, SAVED_UPVALUE, 2);
    }
    lua_settop(thread, top - 1);
}

/* Writes the objects that this moment is the first to reach, and asks for their changes. */
static void follow_objects(HistoryWriter *history, HistoryExport *work, bool are_past) {
    StateWriter *writer = history->writer;
    for (; history->followed < writer->counts[SECTION_OBJECTS] && !writer->encoder.failure;
         history->followed++) {
        writer_put_objects(writer);
        writer_push_object(writer, history->followed);
        history_export_follow(work, -1);
        lua_State *coroutine = lua_tothread(history->thread, -1);
        lua_pop(history->thread, 1);
        if (are_past && coroutine && coroutine != history->thread &&
            !compat_is_own_coroutine(history->thread, coroutine)) {
            put_stack(history, coroutine, (HistoryStack){.is_reshaped = true});
        }
    }
}

void writer_put_history(StateWriter *writer) {
    lua_State *thread = writer->thread;
    HistoryWriter history = {writer, thread, .section = writer_section(writer, SECTION_HISTORY)};
    const HistoryVisitor visitor = {put_moment, put_field, put_metatable, put_upvalue,
                                    put_stack,  put_frame, &history};
    HistoryExport *work = history_export_begin(thread, &visitor, MOMENT_LIMIT);
    if (!work) {
        return;
    }
    /* In the past nothing is collected. */
    history.keeper = lua_newthread(thread);
    lua_newtable(thread);
    lua_xmove(thread, history.keeper, 1);
    writer->is_in_history = true;
    follow_objects(&history, work, false);
    while (!writer->encoder.failure && history_export_step(work)) {
        follow_objects(&history, work, true);
    }
}
