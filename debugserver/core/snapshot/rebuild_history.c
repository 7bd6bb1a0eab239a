/* Turns a snapshot's history into the changes that the VM swaps: see moonstep_snapshot.h.
 *
 * A coroutine has one table for each depth, which every call at that depth uses in turn.
 */
#include "core/snapshot/rebuilding.h"
#include "moonstep_snapshot.h"

typedef struct HistoryBuilding {
    const Rebuilding *work;
    lua_State *thread;
    int changes; /* This and the next two are slots. */
    int stacks;  /* The description of each coroutine, by its number. */
    int places;  /* A function for each code that a frame shows against another source. */
    lua_Integer length;
} HistoryBuilding;

/* Its address is a key in the registry. */
static const char history_key;

static void require_sound(lua_State *thread, bool holds) {
    if (!holds) {
        luaL_error(thread, "it is damaged: its history does not fit its coroutines");
    }
}

/* Pops the target, the key and the value. */
static void add_change(HistoryBuilding *history, FrozenChange kind) {
    for (int part = FROZEN_VALUE; part >= FROZEN_TARGET; part--) {
        lua_rawseti(history->thread, history->changes, history->length + part);
    }
    lua_pushinteger(history->thread, kind);
    lua_rawseti(history->thread, history->changes, history->length + FROZEN_KIND);
    history->length += FROZEN_CHANGE_SIZE;
}

/* Pops a value for an item of the table below it. */
static void change_top(HistoryBuilding *history, lua_Integer item) {
    lua_pushvalue(history->thread, -2);
    lua_pushinteger(history->thread, item);
    lua_rotate(history->thread, -3, -1);
    add_change(history, FROZEN_FIELD);
}

static void change_item(HistoryBuilding *history, lua_Integer item, SavedValue value) {
    rebuild_push_value(history->work, value);
    change_top(history, item);
}

static void set_integer(lua_State *thread, int item, lua_Integer integer) {
    lua_pushinteger(thread, integer);
    lua_rawseti(thread, -2, item);
}

static void move_from(lua_State *thread, lua_State *coroutine, int item) {
    lua_xmove(coroutine, thread, 1);
    lua_rawseti(thread, -2, item);
}

static void describe_stack(lua_State *thread, lua_State *coroutine) {
    lua_State *resumer = probe_resumer(coroutine);
    require_sound(thread, lua_checkstack(coroutine, 1) && (!resumer || lua_checkstack(resumer, 1)));
    lua_newtable(thread);
    for (int depth = 1; depth <= probe_depth(coroutine); depth++) {
        frozen_push_frame(thread, coroutine, depth);
        lua_rawseti(thread, -2, depth);
    }
    set_integer(thread, FROZEN_DEPTH, probe_depth(coroutine));
    set_integer(thread, FROZEN_STATUS, lua_status(coroutine));
    if (resumer) {
        lua_pushthread(resumer);
        move_from(thread, resumer, FROZEN_RESUMER);
    }
    if (lua_gettop(coroutine) > 0) {
        set_integer(thread, FROZEN_HAS_TOP, true);
        lua_pushvalue(coroutine, 1);
        move_from(thread, coroutine, FROZEN_TOP);
    }
}

/* Pushes a coroutine's description, and gives the most frames that it has had so far. */
static lua_Integer push_stack(const HistoryBuilding *history, SavedValue coroutine) {
    lua_State *thread = history->thread;
    if (lua_rawgeti(thread, history->stacks, coroutine.index) == LUA_TNIL) {
        rebuild_push_value(history->work, coroutine);
        describe_stack(thread, lua_tothread(thread, -1));
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, history->stacks, coroutine.index);
    }
    return (lua_Integer)lua_rawlen(thread, -1);
}

/* Only a call can make a frame deeper than all before it. */
static void push_frame(const HistoryBuilding *history, const SavedChange *change) {
    lua_State *thread = history->thread;
    lua_Integer depth = change->fields[1].integer;
    lua_Integer deepest = push_stack(history, change->fields[0]);
    require_sound(thread, depth > 0 && depth <= FRAME_LIMIT &&
                              depth <= deepest + (change->kind == SAVED_CALL));
    if (depth > deepest) {
        lua_createtable(thread, FROZEN_FIRST_LOCAL - 1, 0);
        rebuild_push_value(history->work, change->fields[2]);
        lua_rawseti(thread, -2, FROZEN_FUNCTION);
        set_integer(thread, FROZEN_LINE, -1);
        set_integer(thread, FROZEN_LOCAL_COUNT, 0);
        set_integer(thread, FROZEN_VARARG_COUNT, 0);
        lua_rawseti(thread, -2, depth);
    }
    lua_rawgeti(thread, -1, depth);
}

/* Pushes nil, unless a reload has given the function another source than the frame's. */
static void push_place(const HistoryBuilding *history, SavedValue function, uint32_t source) {
    const Snapshot *snapshot = history->work->snapshot;
    lua_State *thread = history->thread;
    SavedObject object = snapshot_object(snapshot, function.index);
    if (source == 0 || object.kind != SAVED_LUA_FUNCTION ||
        snapshot_code(snapshot, object.code).source == source - 1) {
        lua_pushnil(thread);
        return;
    }
    lua_Integer key = (lua_Integer)object.code * (SNAPSHOT_COUNT_LIMIT + 1) + source;
    if (lua_rawgeti(thread, history->places, key) == LUA_TNIL) {
        lua_pop(thread, 1);
        SavedCode code = snapshot_code(snapshot, object.code);
        code.source = source - 1;
        rebuild_push_code(history->work, code, false);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, history->places, key);
    }
}

static void add_call(HistoryBuilding *history, const SavedChange *change) {
    const SavedValue *fields = change->fields;
    push_frame(history, change);
    change_item(history, FROZEN_FUNCTION, fields[2]);
    push_place(history, fields[2], (uint32_t)fields[3].integer);
    change_top(history, FROZEN_PLACE);
    change_item(history, FROZEN_IS_TAIL_CALL, fields[4]);
    change_item(history, FROZEN_NAME, fields[5]);
    change_item(history, FROZEN_NAME_KIND, fields[6]);
}

static void add_item(HistoryBuilding *history, const SavedChange *change) {
    static const int items[] = {[ITEM_LINE] = FROZEN_LINE,
                                [ITEM_LOCAL_COUNT] = FROZEN_LOCAL_COUNT,
                                [ITEM_VARARG_COUNT] = FROZEN_VARARG_COUNT};
    lua_Integer item = change->fields[2].integer;
    SavedValue value = change->fields[3];
    if (item == ITEM_LINE && value.integer == 0) {
        value.integer = -1;
    }
    push_frame(history, change);
    change_item(history,
                item < ITEM_FIRST_VARIABLE ? items[item]
                                           : FROZEN_FIRST_LOCAL + item - ITEM_FIRST_VARIABLE,
                value);
}

static void add_stack(HistoryBuilding *history, const SavedValue *fields) {
    lua_State *thread = history->thread;
    require_sound(thread, fields[1].integer <= push_stack(history, fields[0]));
    change_item(history, FROZEN_DEPTH, fields[1]);
    lua_pushinteger(thread, rebuild_status((SavedStatus)fields[4].integer));
    change_top(history, FROZEN_STATUS);
    change_item(history, FROZEN_RESUMER, fields[5]);
    lua_pushboolean(thread, fields[6].type != SAVED_NIL);
    change_top(history, FROZEN_HAS_TOP);
    change_item(history, FROZEN_TOP, fields[6]);
    rebuild_push_value(history->work, fields[0]);
    lua_insert(thread, -2);
    lua_pushinteger(thread, fields[2].integer | fields[3].integer << FROZEN_ENDED_SHIFT);
    add_change(history, FROZEN_STACK);
}

static void add_values(HistoryBuilding *history, FrozenChange kind, SavedValue target,
                       SavedValue key, SavedValue value) {
    rebuild_push_value(history->work, target);
    rebuild_push_value(history->work, key);
    rebuild_push_value(history->work, value);
    add_change(history, kind);
}

static void add_upvalue(HistoryBuilding *history, const SavedValue *fields) {
    UpvalueHolder holder = history->work->holders[fields[0].integer];
    if (holder.position > 0) {
        add_values(history, FROZEN_UPVALUE, (SavedValue){SAVED_OBJECT, .index = holder.object},
                   (SavedValue){SAVED_INTEGER, .integer = holder.position}, fields[1]);
    }
}

static void add_record(HistoryBuilding *history, SavedChange change) {
    const SavedValue *fields = change.fields;
    if (change.kind == SAVED_MOMENT || change.kind == SAVED_FIELD) {
        add_values(history, change.kind == SAVED_MOMENT ? FROZEN_MOMENT : FROZEN_FIELD, fields[0],
                   fields[1], fields[2]);
    } else if (change.kind == SAVED_METATABLE || change.kind == SAVED_LENGTH) {
        add_values(history, change.kind == SAVED_LENGTH ? FROZEN_LENGTH : FROZEN_METATABLE,
                   fields[0], (SavedValue){0}, fields[1]);
    } else if (change.kind == SAVED_UPVALUE) {
        add_upvalue(history, fields);
    } else if (change.kind == SAVED_CALL) {
        add_call(history, &change);
    } else if (change.kind == SAVED_ITEM) {
        add_item(history, &change);
    } else {
        add_stack(history, fields);
    }
}

void rebuild_history(const Rebuilding *work) {
    lua_State *thread = work->thread;
    uint32_t count = snapshot_count(work->snapshot, SECTION_HISTORY);
    if (count == 0) {
        return;
    }
    int top = lua_gettop(thread);
    HistoryBuilding history = {work, thread, top + 1, top + 2, top + 3, 0};
    while (lua_gettop(thread) < history.places) {
        lua_newtable(thread);
    }
    /* A sparse array would become a hash table, so its size is the most that it can need. */
    lua_Integer size = 0;
    for (uint32_t index = 0; index < count; index++) {
        SavedChangeKind kind = snapshot_change(work->snapshot, index).kind;
        size +=
            (kind == SAVED_CALL || kind == SAVED_STACK ? 6 : 1) * (lua_Integer)FROZEN_CHANGE_SIZE;
    }
    if (size > SNAPSHOT_COUNT_LIMIT) {
        luaL_error(thread, "its history is too large");
    }
    lua_createtable(thread, (int)size, 0);
    lua_replace(thread, history.changes);
    for (uint32_t index = 0; index < count; index++) {
        add_record(&history, snapshot_change(work->snapshot, index));
        lua_settop(thread, history.places);
    }
    lua_settop(thread, history.changes);
    frozen_set_history(thread);
    lua_rawsetp(thread, LUA_REGISTRYINDEX, &history_key);
}
