/* A first pass makes every object, empty, and a second fills them. */
#include "core/snapshot/rebuild.h"

#include <string.h>

#include "core/snapshot/facts.h"
#include "core/snapshot/rebuilding.h"
#include "engine/compat/compat.h"
#include "moonstep_snapshot.h"

enum {
    STACK_ROOM = SNAPSHOT_PARAMETER_LIMIT + SNAPSHOT_UPVALUE_LIMIT + 2 * LUA_MINSTACK,
};

/* Its address is a key in the registry. */
static const char frames_key;

static void push_item(const Rebuilding *work, int array, uint32_t index) {
    lua_rawgeti(work->thread, array, (lua_Integer)index + 1);
}

void rebuild_push_value(const Rebuilding *work, SavedValue value) {
    lua_State *thread = work->thread;
    if (value.type == SAVED_STRING || value.type == SAVED_OBJECT) {
        push_item(work, value.type == SAVED_STRING ? work->strings : work->objects, value.index);
    } else if (value.type == SAVED_INTEGER) {
        lua_pushinteger(thread, value.integer);
    } else if (value.type == SAVED_FLOAT) {
        lua_pushnumber(thread, value.number);
    } else if (value.type == SAVED_BOOLEAN) {
        lua_pushboolean(thread, value.boolean);
    } else if (value.type == SAVED_POINTER) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
        lua_pushlightuserdata(thread, (void *)(uintptr_t)value.pointer);
    } else {
        lua_pushnil(thread);
    }
}

static int count_values(SavedList list) {
    int count = 0;
    for (SavedValue value; snapshot_next_value(&list, &value);) {
        count++;
    }
    return count;
}

/* ---- Making ---- */

/* With an array part that ends at the saved length, `#` finds the same border among holes. */
static void push_table(lua_State *thread, SavedObject *object) {
    enum {
        SPARSE_SLACK = 64
    };
    uint64_t count = 0;
    uint64_t within_length = 0;
    for (SavedValue key, value; snapshot_next_entry(&object->contents, &key, &value); count++) {
        within_length +=
            key.type == SAVED_INTEGER && key.integer > 0 && (uint64_t)key.integer <= object->length;
    }
    if (count > SNAPSHOT_COUNT_LIMIT / 4) {
        luaL_error(thread, "a table is too large");
    }
    bool is_dense = object->length <= 4 * within_length + SPARSE_SLACK;
    lua_createtable(thread, is_dense ? (int)object->length : 0,
                    (int)(is_dense ? count - within_length : count));
}

/* In Lua 5.1 and LuaJIT a function has its own globals, which become one more upvalue. */
void rebuild_push_code(const Rebuilding *work, SavedCode code, bool has_environment) {
    lua_State *thread = work->thread;
    SavedSource source = snapshot_source(work->snapshot, code.source);
    const char *name = lua_pushlstring(thread, source.name.bytes, source.name.length);
    for (SavedValue value; snapshot_next_value(&code.names, &value);) {
        rebuild_push_value(work, value);
    }
    if (has_environment && code.upvalue_count < SNAPSHOT_UPVALUE_LIMIT) {
        lua_pushliteral(thread, "_ENV");
        code.upvalue_count++;
    }
    frozen_push_function(thread,
                         &(FrozenCode){code.first_line, code.last_line, code.parameter_count,
                                       code.upvalue_count, code.flags & SAVED_VARARG});
    ChunkDescription description = {
        .name = name,
        .name_length = source.name.length,
        .text = source.flags & SAVED_HAS_TEXT ? source.text.bytes : NULL,
        .text_length = source.text.length,
        .is_saved = true,
        .is_doubtful = source.flags & SAVED_DOUBTFUL_TEXT,
    };
    if (work->engine && !engine_adopt_code(work->engine, thread, &description)) {
        luaL_error(thread, "not enough memory");
    }
}

static void push_lua_function(const Rebuilding *work, const SavedObject *object) {
    lua_State *thread = work->thread;
    if (lua_rawgeti(thread, work->codes, (lua_Integer)object->code + 1) != LUA_TNIL) {
        frozen_copy_function(thread);
        return;
    }
    lua_pop(thread, 1);
    rebuild_push_code(work, snapshot_code(work->snapshot, object->code),
                      object->environment.type != SAVED_NIL);
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, work->codes, (lua_Integer)object->code + 1);
}

static int refuse_call(lua_State *thread) {
    return luaL_error(thread, "a snapshot holds no C code, so this function cannot run");
}

static void push_empty_object(const Rebuilding *work, SavedObject object) {
    lua_State *thread = work->thread;
    if (object.kind == SAVED_TABLE) {
        push_table(thread, &object);
    } else if (object.kind == SAVED_LUA_FUNCTION) {
        push_lua_function(work, &object);
    } else if (object.kind == SAVED_C_FUNCTION) {
        frozen_push_c_function(thread, refuse_call, count_values(object.contents));
    } else if (object.kind == SAVED_COROUTINE) {
        lua_newthread(thread);
    } else {
        lua_newuserdatauv(thread, 0, count_values(object.contents));
    }
}

static void make_all(const Rebuilding *work) {
    const Snapshot *snapshot = work->snapshot;
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_STRINGS); index++) {
        SavedText text = snapshot_string(snapshot, index).text;
        lua_pushlstring(work->thread, text.bytes, text.length);
        lua_rawseti(work->thread, work->strings, (lua_Integer)index + 1);
    }
    for (uint32_t index = 0; index < snapshot_count(snapshot, SECTION_OBJECTS); index++) {
        push_empty_object(work, snapshot_object(snapshot, index));
        lua_rawseti(work->thread, work->objects, (lua_Integer)index + 1);
    }
    library_substitute(work->thread, snapshot, work->objects);
}

/* ---- Filling. Each of these has its object on top of the stack. ---- */

static void fill_table(const Rebuilding *work, SavedList entries) {
    for (SavedValue key, value; snapshot_next_entry(&entries, &key, &value);) {
        rebuild_push_value(work, key);
        rebuild_push_value(work, value);
        lua_rawset(work->thread, -3);
    }
}

static void set_upvalue(const Rebuilding *work, int position, SavedValue value) {
    rebuild_push_value(work, value);
    if (!lua_setupvalue(work->thread, -2, position)) {
        lua_pop(work->thread, 1);
    }
}

static void fill_lua_function(const Rebuilding *work, uint32_t index, SavedObject *object) {
    int position = 1;
    for (uint32_t upvalue; snapshot_next_upvalue(&object->contents, &upvalue); position++) {
        UpvalueHolder *holder = &work->holders[upvalue];
        if (holder->position == 0) {
            *holder = (UpvalueHolder){index, position};
            set_upvalue(work, position, snapshot_upvalue(work->snapshot, upvalue).value);
        } else {
            push_item(work, work->objects, holder->object);
            lua_upvaluejoin(work->thread, -2, position, -1, holder->position);
            lua_pop(work->thread, 1);
        }
    }
    set_upvalue(work, position, object->environment);
}

static void fill_with_values(const Rebuilding *work, SavedList values) {
    lua_State *thread = work->thread;
    bool is_userdata = lua_isuserdata(thread, -1);
    if (!is_userdata && lua_tocfunction(thread, -1) != refuse_call) {
        return;
    }
    int position = 1;
    for (SavedValue value; snapshot_next_value(&values, &value); position++) {
        if (is_userdata) {
            rebuild_push_value(work, value);
            lua_setiuservalue(thread, -2, position);
        } else {
            set_upvalue(work, position, value);
        }
    }
}

/* ---- Coroutines ---- */

static void set_integer(lua_State *thread, int item, lua_Integer integer) {
    lua_pushinteger(thread, integer);
    lua_rawseti(thread, -2, item);
}

static void set_item(const Rebuilding *work, lua_Integer item, SavedValue value) {
    if (value.type == SAVED_UNKNOWN) {
        lua_pushvalue(work->thread, -1);
    } else {
        rebuild_push_value(work, value);
    }
    lua_rawseti(work->thread, -2, item);
}

static void push_frame(const Rebuilding *work, SavedFrame *frame) {
    lua_State *thread = work->thread;
    lua_createtable(thread, FROZEN_FIRST_LOCAL - 1, 0);
    set_item(work, FROZEN_FUNCTION, frame->function);
    if (frame->source > 0) {
        uint32_t number = snapshot_object(work->snapshot, frame->function.index).code;
        SavedCode code = snapshot_code(work->snapshot, number);
        code.source = frame->source - 1;
        rebuild_push_code(work, code, false);
        lua_rawseti(thread, -2, FROZEN_PLACE);
    }
    set_integer(thread, FROZEN_LINE, frame->line > 0 ? frame->line : -1);
    set_item(work, FROZEN_NAME, frame->name);
    set_item(work, FROZEN_NAME_KIND, frame->name_kind);
    set_item(work, FROZEN_IS_TAIL_CALL,
             (SavedValue){SAVED_BOOLEAN, .boolean = frame->flags & SAVED_TAIL_CALL});
    lua_Integer item = FROZEN_FIRST_LOCAL;
    SavedValue value;
    for (uint32_t name; snapshot_next_local(&frame->locals, &name, &value);) {
        set_item(work, item++, (SavedValue){SAVED_STRING, .index = name});
        set_item(work, item++, value);
    }
    set_integer(thread, FROZEN_LOCAL_COUNT, (item - FROZEN_FIRST_LOCAL) / 2);
    set_integer(thread, FROZEN_VARARG_COUNT, count_values(frame->varargs));
    while (snapshot_next_value(&frame->varargs, &value)) {
        set_item(work, item++, value);
    }
}

static void move_top_to(lua_State *thread, lua_State *coroutine) {
    if (!lua_checkstack(coroutine, 2)) {
        luaL_error(thread, "a coroutine's stack is too large");
    }
    lua_xmove(thread, coroutine, 1);
}

static void fill_coroutine(const Rebuilding *work, SavedObject *object) {
    lua_State *thread = work->thread;
    lua_State *coroutine = lua_tothread(thread, -1);
    lua_Integer before = (lua_Integer)lua_rawlen(thread, work->frames);
    int count = 0;
    for (SavedFrame frame; count < FRAME_LIMIT && snapshot_next_frame(&object->frames, &frame);) {
        push_frame(work, &frame);
        lua_rawseti(thread, work->frames, before + ++count);
    }
    for (int number = count; number > 0; number--) {
        lua_rawgeti(thread, work->frames, before + number);
        frozen_add_frame(thread, coroutine);
        lua_pop(thread, 1);
    }
    for (SavedValue value; count == 0 && snapshot_next_value(&object->contents, &value);) {
        rebuild_push_value(work, value);
        move_top_to(thread, coroutine);
    }
    frozen_set_status(coroutine, rebuild_status(object->status));
}

static void fill_all(const Rebuilding *work) {
    for (uint32_t index = 0; index < snapshot_count(work->snapshot, SECTION_OBJECTS); index++) {
        SavedObject object = snapshot_object(work->snapshot, index);
        push_item(work, work->objects, index);
        if (object.kind == SAVED_TABLE) {
            fill_table(work, object.contents);
        } else if (object.kind == SAVED_LUA_FUNCTION) {
            fill_lua_function(work, index, &object);
        } else if (object.kind == SAVED_COROUTINE) {
            fill_coroutine(work, &object);
        } else {
            fill_with_values(work, object.contents);
        }
        if (object.metatable.type != SAVED_NIL) {
            rebuild_push_value(work, object.metatable);
            lua_setmetatable(work->thread, -2);
        }
        lua_pop(work->thread, 1);
    }
}

/* ---- The roots ---- */

static void push_fact(const Rebuilding *work, const char *name) {
    rebuild_push_value(work, snapshot_find_fact(work->snapshot, name));
}

/* Each coroutine may come only once, or the chain would have no end. */
static void link_resumers(const Rebuilding *work, lua_State *last) {
    lua_State *thread = work->thread;
    for (uint32_t index = 0; index < snapshot_count(work->snapshot, SECTION_FACTS); index++) {
        SavedFact fact = snapshot_fact(work->snapshot, index);
        if (snapshot_fact_is(fact, "resumer")) {
            rebuild_push_value(work, fact.value);
            lua_State *resumer = lua_tothread(thread, -1);
            if (!resumer || resumer == last || probe_resumer(resumer)) {
                luaL_error(thread, "it is damaged: its coroutines do not fit together");
            }
            frozen_set_resumer(last, resumer);
            last = resumer;
            lua_pop(thread, 1);
        }
    }
}

static void set_stop(const Rebuilding *work, Stop *stop) {
    lua_State *thread = work->thread;
    summary_read_stop(work->snapshot, stop);
    push_fact(work, "running");
    lua_State *running = stop->top.thread = lua_tothread(thread, -1);
    push_fact(work, "level");
    lua_Integer level = lua_tointeger(thread, -1);
    stop->top.level = level > 0 && level <= probe_depth(running) ? (int)level : 0;
    lua_pop(thread, 2);
    link_resumers(work, running);
    if (stop->reason == STOP_ERROR) {
        push_fact(work, "error");
        move_top_to(thread, running);
        stop->error_index = lua_gettop(running);
    }
}

static void set_roots(const Rebuilding *work) {
    lua_State *thread = work->thread;
    push_fact(work, "globals");
    lua_rawseti(thread, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    push_fact(work, "main");
    lua_rawseti(thread, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    for (size_t index = 0; index < SHARED_METATABLE_COUNT; index++) {
        push_fact(work, facts_push_sample(thread, index));
        if (!lua_istable(thread, -1)) {
            lua_pop(thread, 1);
            lua_pushnil(thread);
        }
        lua_setmetatable(thread, -2);
        lua_pop(thread, 1);
    }
}

static int push_array(lua_State *thread, uint32_t count) {
    lua_createtable(thread, (int)count, 0);
    return lua_gettop(thread);
}

/* The array of objects keeps them all alive, so no weak table loses an entry. */
void rebuild_state(lua_State *thread, Engine *engine, Rebuilt *rebuilt) {
    const Snapshot *snapshot = rebuilt->snapshot;
    int top = lua_gettop(thread);
    luaL_checkstack(thread, STACK_ROOM, NULL);
    lua_gc(thread, LUA_GCSTOP);
    size_t size = snapshot_count(snapshot, SECTION_UPVALUES) * sizeof(UpvalueHolder);
    Rebuilding work = {thread, engine, snapshot,
                       .holders = memset(lua_newuserdatauv(thread, size, 0), 0, size)};
    work.strings = push_array(thread, snapshot_count(snapshot, SECTION_STRINGS));
    work.codes = push_array(thread, snapshot_count(snapshot, SECTION_CODES));
    work.frames = push_array(thread, 0);
    work.objects = push_array(thread, snapshot_count(snapshot, SECTION_OBJECTS));
    make_all(&work);
    fill_all(&work);
    set_stop(&work, &rebuilt->stop);
    set_roots(&work);
    rebuild_history(&work);
    frozen_seal(thread);
    rebuilt_install(thread, rebuilt);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &frames_key);
    lua_settop(thread, top);
}
