#include "core/rewind/data_place.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/evaluate/evaluate.h"
#include "core/evaluate/variable.h"
#include "syntax/tokens.h"

/* The address of `rewind->places` is the registry's key for a table with weak values, which
 * holds each place's owner under its serial number, and its key under the negative. */
static bool push_holder(const Rewind *rewind, lua_State *thread) {
    return lua_rawgetp(thread, LUA_REGISTRYINDEX, &rewind->places) == LUA_TTABLE;
}

static void hold(Rewind *rewind, int serial, const ValuePlace *place) {
    lua_State *thread = rewind->debuggee->spare_thread;
    if (!push_holder(rewind, thread)) {
        lua_newtable(thread);
        lua_newtable(thread);
        lua_pushliteral(thread, "v");
        lua_setfield(thread, -2, "__mode");
        lua_setmetatable(thread, -2);
        lua_pushvalue(thread, -1);
        lua_rawsetp(thread, LUA_REGISTRYINDEX, &rewind->places);
    }
    lua_pushvalue(thread, place->owner);
    lua_rawseti(thread, -2, serial);
    if (place->kind == PLACE_FIELD) {
        lua_pushvalue(thread, place->key);
        lua_rawseti(thread, -2, -serial);
    }
}

void data_place_push(const Rewind *rewind, const DataPlace *place) {
    lua_State *thread = rewind->debuggee->spare_thread;
    push_holder(rewind, thread);
    lua_rawgeti(thread, -1, place->serial);
    lua_rawgeti(thread, -2, -place->serial);
    lua_remove(thread, -3);
}

void data_places_forget(Rewind *rewind) {
    if (!rewind->places) {
        return;
    }
    lua_pushnil(rewind->debuggee->spare_thread);
    lua_rawsetp(rewind->debuggee->spare_thread, LUA_REGISTRYINDEX, &rewind->places);
    while (rewind->places) {
        DataPlace *place = rewind->places;
        rewind->places = place->next;
        assert(!place->watch);
        free(place);
    }
}

DataPlace *data_place_find(const Rewind *rewind, const char *id) {
    DataPlace *place = rewind->places;
    while (place && strcmp(place->id, id) != 0) {
        place = place->next;
    }
    return place;
}

static const DataPlace *remember(Rewind *rewind, const ValuePlace *place, const char *name) {
    const Debuggee *debuggee = rewind->debuggee;
    int serial = debuggee->frontend->new_id(debuggee->context);
    if (place->kind != PLACE_LOCAL) {
        hold(rewind, serial, place);
    }
    DataPlace *added = serial ? malloc(sizeof *added + strlen(name) + 1) : NULL;
    if (!added) {
        luaL_error(debuggee->spare_thread, "not enough memory");
        return NULL;
    }
    *added =
        (DataPlace){serial, *place, rewind->stepper->stack->stop_count, .next = rewind->places};
    snprintf(added->id, sizeof added->id, "%d:%d", debuggee->id, serial);
    memcpy(added->name, name, strlen(name) + 1);
    return rewind->places = added;
}

static ValuePlace place_of_field(lua_State *thread) {
    int key = lua_gettop(thread);
    bool is_field = lua_istable(thread, key - 1) && !lua_isnil(thread, key);
    return (ValuePlace){.kind = is_field ? PLACE_FIELD : PLACE_NONE, .owner = key - 1, .key = key};
}

static ValuePlace place_of_variable(Rewind *rewind, Frame frame, const char *name) {
    lua_State *thread = rewind->debuggee->spare_thread;
    Activation activation;
    bool has_frame = frame.thread && activation_open(&activation, frame);
    Variable variable =
        has_frame ? variable_find(rewind->debuggee, &activation, name) : (Variable){0};
    if (variable.kind == VARIABLE_LOCAL) {
        return (ValuePlace){PLACE_LOCAL, variable.holder.frame, .number = variable.index};
    }
    if (variable.kind == VARIABLE_UPVALUE) {
        activation_push_function(&variable.holder, thread);
        return (ValuePlace){PLACE_UPVALUE, .number = variable.index, .owner = lua_gettop(thread)};
    }
    if (variable.kind == VARIABLE_UNREACHABLE) {
        variable_push(&variable, thread, name); /* It raises the reason. */
    }
    if (has_frame) {
        variable_push_environment(rewind->debuggee, &activation);
    } else {
        lua_pushglobaltable(thread);
    }
    lua_pushstring(thread, name);
    return place_of_field(thread);
}

static void push_part(Rewind *rewind, Frame frame, const char *start, const char *end) {
    lua_State *thread = rewind->debuggee->spare_thread;
    evaluate_value(rewind->inspector->evaluator, frame,
                   lua_pushlstring(thread, start, (size_t)(end - start)));
    lua_remove(thread, -2);
}

/* The expression is a name, or ends in `.name` or `[key]`. */
static ValuePlace place_of_expression(Rewind *rewind, Frame frame, const char *text) {
    Tokens tokens = tokens_open(text, strlen(text));
    Tokens last = tokens;
    const char *split = NULL;
    int count = 0;
    for (int depth = 0; tokens_next(&tokens); count++, last = tokens) {
        split = depth == 0 && (tokens_at(&tokens, ".") || tokens_at(&tokens, "[")) ? tokens.start
                                                                                   : split;
        depth += tokens_at(&tokens, "[") - tokens_at(&tokens, "]");
    }
    if (count == 1 && last.kind == TOKEN_VARIABLE) {
        return place_of_variable(
            rewind, frame,
            lua_pushlstring(rewind->debuggee->spare_thread, last.start, last.length));
    }
    if (!split || (last.kind != TOKEN_FIELD && !tokens_at(&last, "]"))) {
        return (ValuePlace){.kind = PLACE_NONE};
    }
    push_part(rewind, frame, text, split);
    if (last.kind == TOKEN_FIELD) {
        lua_pushlstring(rewind->debuggee->spare_thread, last.start, last.length);
    } else {
        push_part(rewind, frame, split + 1, last.start);
    }
    return place_of_field(rewind->debuggee->spare_thread);
}

static ValuePlace find_place(Rewind *rewind, int container, int frame_id, const char *name) {
    if (container == 0) {
        return place_of_expression(rewind, stack_find_frame(rewind->stepper->stack, frame_id),
                                   name);
    }
    Listing listing;
    listing_open(&listing, rewind->inspector, container, (Window){.count = INT_MAX});
    return child_push_named(&listing, name).place;
}

const char *rewind_name_place(Rewind *rewind, int container, int frame_id, const char *name) {
    ValuePlace place = find_place(rewind, container, frame_id, name);
    bool is_vararg = place.kind == PLACE_LOCAL && place.number < 0;
    return place.kind == PLACE_NONE || is_vararg ? NULL : remember(rewind, &place, name)->id;
}
