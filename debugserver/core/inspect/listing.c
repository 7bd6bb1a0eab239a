#include "core/inspect/listing.h"

#include <limits.h>

#include "core/evaluate/cdata.h"
#include "core/evaluate/keys.h"
#include "core/evaluate/preview.h"
#include "core/inspect/key_walk.h"
#include "core/inspect/views.h"
#include "engine/compat/ffi_type.h"

static void add_row(Listing *listing, RowKind kind, int number) {
    if (listing->row_count < ROW_LIMIT) {
        listing->rows[listing->row_count++] = (Row){kind, number};
    }
}

static int count_wanted_keys(Window range, Window page) {
    int64_t wanted = (int64_t)range.start + page.start + (page.count ? page.count : range.count);
    wanted = wanted > SORTED_KEY_LIMIT ? wanted : SORTED_KEY_LIMIT;
    return wanted < INT_MAX / 2 ? (int)wanted : INT_MAX / 2;
}

/* The cache holds a walk, and that holds the sorted keys if there are few enough. */
static void push_keys(Listing *listing, Window window) {
    lua_State *thread = listing->thread;
    handle_push_cache(listing->inspector);
    lua_rawgeti(thread, -1, listing->handle->whole);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, -3, listing->handle->whole);
    }
    int walk = lua_gettop(thread);
    if (compat_raw_get_field(thread, walk, "sorted") == LUA_TNIL) {
        int wanted = count_wanted_keys(listing->handle->window, window);
        int count = key_walk_count(thread, listing->table, walk, wanted + 1);
        if (count > SORTED_KEY_LIMIT) {
            listing->keys = walk;
            listing->is_unsorted = true;
            listing->has_more_keys = count > wanted;
            listing->named = count - listing->has_more_keys;
            return;
        }
        keys_push_sorted(thread, listing->table, INT_MAX,
                         listing->handle->kind == HANDLE_GLOBALS ? KEYS_LIBRARY_LAST : KEYS_PLAIN);
        lua_pushvalue(thread, -1);
        lua_setfield(thread, walk, "sorted");
    }
    listing->keys = lua_gettop(thread);
    listing->named = (int)compat_raw_length(thread, -1);
}

static void list_view(Listing *listing) {
    views_push(listing->inspector, listing->handle, listing->value);
    listing->table = lua_gettop(listing->thread);
}

/* A __tostring that the preview could not run is one click away, unless it is sure to crash. */
static void list_metatable(Listing *listing, bool raw, bool is_formatted) {
    lua_State *thread = listing->thread;
    if (!lua_getmetatable(thread, listing->value)) {
        return;
    }
    lua_pop(thread, 1);
    bool is_cdata = lua_type(thread, listing->value) == COMPAT_TYPE_CDATA;
    if (!raw && !is_cdata && views_has_metamethod(thread, listing->value, "__pairs")) {
        add_row(listing, ROW_PAIRS, 0);
    }
    if (!raw && !is_formatted && views_has_metamethod(thread, listing->value, "__tostring") &&
        !cdata_is_dangling(thread, listing->value)) {
        add_row(listing, ROW_TOSTRING, 0);
    }
    if (!is_cdata) {
        add_row(listing, ROW_METATABLE, 0);
    }
}

int listing_count_rows(lua_State *thread, int index, const Preview *preview) {
    Listing listing;
    listing.thread = thread;
    listing.value = compat_absolute_index(thread, index);
    listing.row_count = 0;
    list_metatable(&listing, preview->raw, preview->is_formatted);
    return listing.row_count;
}

static void list_user_values(Listing *listing) {
    lua_State *thread = listing->thread;
    for (int number = 1; compat_push_user_value(thread, listing->value, number); number++) {
        if (!lua_isnil(thread, -1)) {
            add_row(listing, ROW_USER_VALUE, number);
        }
        lua_pop(thread, 1);
    }
}

static void list_upvalues(Listing *listing) {
    lua_State *thread = listing->thread;
    if (!lua_isfunction(thread, listing->value)) {
        return;
    }
    for (int number = 1; lua_getupvalue(thread, listing->value, number); number++) {
        lua_pop(thread, 1);
        add_row(listing, ROW_UPVALUE, number);
    }
}

static void list_frames(Listing *listing) {
    lua_State *coroutine = lua_tothread(listing->thread, listing->value);
    if (coroutine == listing->thread) {
        return;
    }
    listing->indexed_kind = ROW_FRAME;
    listing->indexed = engine_depth(coroutine);
    if (listing->indexed == 0 && lua_gettop(coroutine) > 0 && lua_isfunction(coroutine, 1)) {
        add_row(listing, ROW_BODY, 0);
    }
}

static void list_cdata(Listing *listing) {
    CdataContents contents = cdata_examine(listing->thread, listing->value);
    listing->indexed_kind = ROW_ELEMENT;
    listing->indexed = contents.element_count;
    if (contents.record) {
        listing->named_kind = ROW_MEMBER;
        listing->named = ffi_type_push_fields(listing->thread, contents.record);
        listing->keys = lua_gettop(listing->thread);
    }
    if (contents.is_text) {
        add_row(listing, ROW_TEXT, 0);
    }
}

static void list_value(Listing *listing) {
    lua_State *thread = listing->thread;
    int type = lua_type(thread, listing->value);
    bool raw = listing->inspector->evaluator->shows_raw_values;
    if (type == LUA_TFUNCTION) {
        list_upvalues(listing);
        if (!lua_iscfunction(thread, listing->value)) {
            add_row(listing, ROW_SOURCE, 0);
        }
    } else if (type == LUA_TTHREAD) {
        list_frames(listing);
    } else if (!raw && listing->handle->kind == HANDLE_VALUE &&
               views_has_metamethod(thread, listing->value, VIEW_METAFIELD)) {
        list_view(listing);
        add_row(listing, ROW_RAW, 0);
    } else {
        if (type == LUA_TTABLE) {
            listing->table = listing->value;
        }
        if (type == LUA_TUSERDATA) {
            list_user_values(listing);
        }
        if (type == COMPAT_TYPE_CDATA) {
            list_cdata(listing);
        }
        Preview preview = preview_create(listing->inspector->evaluator);
        list_metatable(listing, raw, preview_push_formatted(&preview, thread, listing->value));
    }
}

static void open_frame(Listing *listing) {
    if (!activation_open(&listing->activation, listing->handle->frame)) {
        luaL_error(listing->thread, "the frame has ended");
    }
}

static void list_locals(Listing *listing) {
    open_frame(listing);
    for (int number = 1;; number++) {
        const char *name = activation_local_name(&listing->activation, listing->thread, number);
        if (!name || activation_is_temporary(name)) {
            break;
        }
        if (!activation_is_internal(name)) {
            add_row(listing, ROW_LOCAL, number);
        }
    }
    if (activation_local_name(&listing->activation, listing->thread, -1)) {
        add_row(listing, ROW_VARARGS, 0);
    }
}

/* What led to the stop: an error, or the return that a step saw. */
static void list_outcome(Listing *listing) {
    const Stack *stack = listing->inspector->evaluator->stack;
    if (!stack_is_top(stack, listing->handle->frame)) {
        return;
    }
    if (stack_push_error(stack)) {
        add_row(listing, ROW_ERROR, 0);
    }
    stack_push_returned(stack);
    if (!lua_istable(listing->thread, -1)) {
        return;
    }
    compat_raw_get_field(listing->thread, -1, "n");
    for (int number = 1; number <= lua_tointeger(listing->thread, -1); number++) {
        add_row(listing, ROW_RETURNED, number);
    }
}

static void list_children(Listing *listing) {
    switch (listing->handle->kind) {
    case HANDLE_VALUE:
    case HANDLE_RAW:
    case HANDLE_GLOBALS:
        list_value(listing);
        break;
    case HANDLE_PAIRS:
    case HANDLE_TOSTRING:
    case HANDLE_COROUTINES:
        list_view(listing);
        break;
    case HANDLE_DEFERRED:
        add_row(listing, ROW_RESULT, 0);
        break;
    case HANDLE_OFFER:
        add_row(listing, ROW_DEFERRED, 0);
        break;
    case HANDLE_UPVALUES:
        list_upvalues(listing);
        break;
    case HANDLE_LOCALS:
        list_locals(listing);
        list_outcome(listing);
        break;
    case HANDLE_FRAME:
        list_locals(listing);
        add_row(listing, ROW_FUNCTION, 0);
        break;
    case HANDLE_VARARGS:
        open_frame(listing);
        listing->indexed_kind = ROW_VARARG;
        listing->indexed = activation_vararg_count(&listing->activation, listing->thread);
        break;
    }
}

void listing_open(Listing *listing, Inspector *inspector, int id, Window window) {
    luaL_checkstack(inspector->thread, 2 * LUA_MINSTACK, NULL);
    *listing = (Listing){.inspector = inspector,
                         .thread = inspector->thread,
                         .indexed_kind = ROW_ITEM,
                         .named_kind = ROW_ENTRY};
    listing->handle = handle_find(inspector, id);
    listing->value = lua_gettop(inspector->thread);
    list_children(listing);
    if (!listing->table) {
        return;
    }
    listing->indexed = keys_sequence_length(listing->thread, listing->table);
    if (window.filter != CHILDREN_INDEXED && listing->handle->window.filter != CHILDREN_INDEXED) {
        push_keys(listing, window);
    }
}

Row listing_row(const Listing *listing, int position) {
    if (position < listing->indexed) {
        return (Row){listing->indexed_kind, position + 1};
    }
    position -= listing->indexed;
    if (position < listing->named) {
        return (Row){listing->named_kind, position + 1};
    }
    return listing->rows[position - listing->named];
}
