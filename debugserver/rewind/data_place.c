#include "rewind/data_place.h"

#include <stdio.h>
#include <string.h>

#include "evaluate/evaluate.h"
#include "evaluate/variable.h"
#include "syntax/tokens.h"

/* The address of `target->data_places` is the registry's key for a table with weak values, which
 * holds each place's owner under its serial number, and its key under the negative. */
static bool push_holder(const Target *target, lua_State *thread) {
    return lua_rawgetp(thread, LUA_REGISTRYINDEX, &target->data_places) == LUA_TTABLE;
}

static void hold(Request *request, int serial, const Place *place) {
    lua_State *thread = request->thread;
    if (!push_holder(request->target, thread)) {
        lua_newtable(thread);
        lua_newtable(thread);
        lua_pushliteral(thread, "v");
        lua_setfield(thread, -2, "__mode");
        lua_setmetatable(thread, -2);
        lua_pushvalue(thread, -1);
        lua_rawsetp(thread, LUA_REGISTRYINDEX, &request->target->data_places);
    }
    lua_pushvalue(thread, place->owner);
    lua_rawseti(thread, -2, serial);
    if (place->kind == PLACE_FIELD) {
        lua_pushvalue(thread, place->key);
        lua_rawseti(thread, -2, -serial);
    }
}

void data_place_push(const Target *target, const DataPlace *place, lua_State *thread) {
    push_holder(target, thread);
    lua_rawgeti(thread, -1, place->serial);
    lua_rawgeti(thread, -2, -place->serial);
    lua_remove(thread, -3);
}

void data_places_forget(Target *target) {
    if (!target->data_places) {
        return;
    }
    lua_pushnil(target->spare_thread);
    lua_rawsetp(target->spare_thread, LUA_REGISTRYINDEX, &target->data_places);
    while (target->data_places) {
        DataPlace *place = target->data_places;
        target->data_places = place->next;
        free(place);
    }
}

enum {
    ID_CAPACITY = sizeof "2147483647:2147483647"
};

static const char *format_id(char id[ID_CAPACITY], const Target *target, const DataPlace *place) {
    snprintf(id, ID_CAPACITY, "%d:%d", target->id, place->serial);
    return id;
}

const DataPlace *data_place_find(const Target *target, const char *id) {
    char own[ID_CAPACITY];
    const DataPlace *place = target->data_places;
    while (place && strcmp(format_id(own, target, place), id) != 0) {
        place = place->next;
    }
    return place;
}

static const DataPlace *remember(Request *request, const Place *place, const char *name) {
    Target *target = request->target;
    int serial = target_new_id(target);
    if (place->kind != PLACE_LOCAL) {
        hold(request, serial, place);
    }
    DataPlace *added = serial ? malloc(sizeof *added + strlen(name) + 1) : NULL;
    if (added) {
        *added = (DataPlace){serial, *place, target->stop_number, target->data_places};
        memcpy(added->name, name, strlen(name) + 1);
        target->data_places = added;
    }
    return added;
}

static Place place_of_field(lua_State *thread) {
    int key = lua_gettop(thread);
    bool is_field = lua_istable(thread, key - 1) && !lua_isnil(thread, key);
    return (Place){.kind = is_field ? PLACE_FIELD : PLACE_NONE, .owner = key - 1, .key = key};
}

static Place place_of_variable(Request *request, const Frame *frame, const char *name) {
    lua_State *thread = request->thread;
    Activation activation;
    bool has_frame = frame && activation_open(&activation, *frame);
    Variable variable = has_frame ? variable_find(&activation, thread, name) : (Variable){0};
    if (variable.kind == VARIABLE_LOCAL) {
        return (Place){PLACE_LOCAL, variable.holder.frame, .number = variable.index};
    }
    if (variable.kind == VARIABLE_UPVALUE) {
        activation_push_function(&variable.holder, thread);
        return (Place){PLACE_UPVALUE, .number = variable.index, .owner = lua_gettop(thread)};
    }
    if (variable.kind == VARIABLE_UNREACHABLE) {
        variable_push(&variable, thread, name); /* It raises the reason. */
    }
    if (has_frame) {
        variable_push_environment(&activation, thread);
    } else {
        lua_pushglobaltable(thread);
    }
    lua_pushstring(thread, name);
    return place_of_field(thread);
}

static void push_part(Request *request, const Frame *frame, const char *start, const char *end) {
    lua_State *thread = request->thread;
    evaluate_value(request, frame, lua_pushlstring(thread, start, (size_t)(end - start)));
    lua_remove(thread, -2);
}

/* The expression is a name, or ends in `.name` or `[key]`. */
static Place place_of_expression(Request *request, const Frame *frame, const char *text) {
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
        return place_of_variable(request, frame,
                                 lua_pushlstring(request->thread, last.start, last.length));
    }
    if (!split || (last.kind != TOKEN_FIELD && !tokens_at(&last, "]"))) {
        return (Place){.kind = PLACE_NONE};
    }
    push_part(request, frame, text, split);
    if (last.kind == TOKEN_FIELD) {
        lua_pushlstring(request->thread, last.start, last.length);
    } else {
        push_part(request, frame, split + 1, last.start);
    }
    return place_of_field(request->thread);
}

static Place find_place(Request *request, int container, const char *name) {
    if (container == 0) {
        Frame frame;
        return place_of_expression(request, evaluate_scope(request, &frame), name);
    }
    Listing listing;
    listing_open(&listing, request, container, CHILDREN_ALL);
    return child_push_named(&listing, name).place;
}

bool handle_data_breakpoint_info(Request *request) {
    Arguments arguments = request_arguments(request);
    int container = argument_integer(arguments, "variablesReference", 0);
    const char *name = argument_required_string(arguments, "name");
    inspector_check(request);

    Place place = find_place(request, container, name);
    if (place.kind == PLACE_NONE || (place.kind == PLACE_LOCAL && place.number < 0)) {
        cJSON_AddNullToObject(request->body, "dataId");
        cJSON_AddStringToObject(request->body, "description",
                                "Only a named variable or a field of a table can be watched.");
        return true;
    }
    const DataPlace *added = remember(request, &place, name);
    if (!added) {
        return request_fail(request, "not enough memory");
    }
    char id[ID_CAPACITY];
    cJSON_AddStringToObject(request->body, "dataId", format_id(id, request->target, added));
    cJSON_AddStringToObject(request->body, "description", name);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(request->body, "accessTypes"),
                         cJSON_CreateString("write"));
    cJSON_AddFalseToObject(request->body, "canPersist");
    return true;
}
