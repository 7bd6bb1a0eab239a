#include "core/inspect/presenter.h"

#include <string.h>

#include "core/common/rebuilt.h"
#include "core/evaluate/cdata.h"
#include "core/inspect/views.h"
#include "text/encoding.h"

Presenter presenter_create(Inspector *inspector, ValueFormat format) {
    Presenter presenter = {inspector, preview_create(inspector->evaluator), format.is_exact};
    presenter.preview.hex = format.is_hex;
    return presenter;
}

static const char *checked_string(lua_State *thread, const Text *text) {
    if (text->failed) {
        luaL_error(thread, "not enough memory");
    }
    return text_string(text);
}

static bool is_lua_function(lua_State *thread, int index) {
    return lua_isfunction(thread, index) && !lua_iscfunction(thread, index);
}

static bool has_children(const Preview *preview, lua_State *thread, int index) {
    int top = lua_gettop(thread);
    int type = lua_type(thread, index);
    bool has_any = type == LUA_TTABLE || type == LUA_TTHREAD || type == LUA_TUSERDATA;
    if (type == LUA_TFUNCTION) {
        has_any = is_lua_function(thread, index) || lua_getupvalue(thread, index, 1);
    } else if (type == LUA_TLIGHTUSERDATA) {
        has_any = views_has_metamethod(thread, index, VIEW_METAFIELD);
    } else if (type == COMPAT_TYPE_CDATA) {
        CdataContents contents = cdata_examine(thread, index);
        has_any = contents.record || contents.element_count > 0 ||
                  views_has_metamethod(thread, index, VIEW_METAFIELD) ||
                  listing_count_rows(thread, index, preview) > 0;
    }
    lua_settop(thread, top);
    return has_any;
}

static bool has_memory(lua_State *thread, int index) {
    if (lua_type(thread, index) != LUA_TSTRING) {
        return lua_type(thread, index) == LUA_TUSERDATA && !rebuilt_of(thread);
    }
    size_t length;
    const char *bytes = lua_tolstring(thread, index, &length);
    return length > PREVIEW_STRING_LIMIT || !utf8_is_plain_text(bytes, length);
}

/* A client that is told no number asks for all children, and gets range nodes. Once a sequence is
 * announced, VS Code asks for named children only if some are too, so there it is at least 1. */
static void add_counts(const Presenter *presenter, ValueView *view, int table) {
    lua_State *thread = presenter->inspector->thread;
    const Preview *preview = &presenter->preview;
    TableSize size = preview->size;
    if ((!preview->raw && views_has_metamethod(thread, table, VIEW_METAFIELD)) ||
        (size.indexed == 0 && !size.is_complete)) {
        return;
    }
    int named = size.named + listing_count_rows(thread, table, preview);
    view->has_counts = true;
    view->indexed_count = size.indexed;
    view->named_count = named == 0 && !size.is_complete ? 1 : named;
}

ValueView present_value(Presenter *presenter, Handle handle, int index) {
    Inspector *inspector = presenter->inspector;
    lua_State *thread = inspector->thread;
    index = compat_absolute_index(thread, index);
    Text *text = inspector_scratch(inspector, SCRATCH_VALUE);
    preview_value(&presenter->preview, text, thread, index);
    ValueView view = {
        .text = checked_string(thread, text),
        .type = luaL_typename(thread, index),
        .has_children = has_children(&presenter->preview, thread, index),
        .has_memory = has_memory(thread, index),
        .has_location = is_lua_function(thread, index),
    };
    if (view.has_children || view.has_memory) {
        view.reference = handle_add(inspector, handle, index);
    }
    if (lua_istable(thread, index)) {
        add_counts(presenter, &view, index);
    }
    return view;
}

ExactValue present_exact(Presenter *presenter, Scratch scratch, int index) {
    lua_State *thread = presenter->inspector->thread;
    Text *text = inspector_scratch(presenter->inspector, scratch);
    ExactValue value = {.type = luaL_typename(thread, index)};
    switch (lua_type(thread, index)) {
    case LUA_TNIL:
        return value;
    case LUA_TBOOLEAN:
        value.kind = EXACT_BOOLEAN;
        value.boolean = lua_toboolean(thread, index);
        return value;
    case LUA_TSTRING:
        value.kind = EXACT_STRING;
        value.bytes = lua_tolstring(thread, index, &value.length);
        if (value.length > WHOLE_STRING_LIMIT) {
            luaL_error(thread, "a string of more than %d bytes can only be read with readMemory",
                       WHOLE_STRING_LIMIT);
        }
        return value;
    case LUA_TNUMBER:
        value.kind = preview_is_integer(thread, index) ? EXACT_INTEGER : EXACT_FLOAT;
        value.type = value.kind == EXACT_INTEGER ? "integer" : "float";
        preview_number(text, thread, index);
        break;
    default:
        value.kind = EXACT_OBJECT;
        value.reference = handle_add(presenter->inspector, (Handle){.kind = HANDLE_RAW}, index);
        value.address = (uintptr_t)rebuilt_address(thread, index);
        preview_value(&presenter->preview, text, thread, index);
    }
    value.bytes = checked_string(thread, text);
    value.length = text->length;
    return value;
}

/* A function's source is only a link, and has no children. */
static ValueView present_heading(Inspector *inspector, const Child *child) {
    if (child->is_unreadable) {
        return (ValueView){.text = text_string(child->summary)};
    }
    bool is_link = child->handle.kind == HANDLE_VALUE;
    return (ValueView){
        .text = text_string(child->summary),
        .reference = handle_add(inspector, child->handle, -1),
        .has_children = !is_link,
        .is_lazy = child->is_lazy,
        .has_location = is_link || child->handle.kind == HANDLE_FRAME,
    };
}

void present_child(Presenter *presenter, Listing *listing, int position, ChildVisitor *visit,
                   void *context) {
    lua_State *thread = presenter->inspector->thread;
    Child child = child_push(listing, position);
    bool is_heading = child.summary->length > 0;
    ChildView view = {
        .name = text_string(child.name),
        .path = child.handle.path,
        .value = is_heading ? present_heading(presenter->inspector, &child)
                            : present_value(presenter, child.handle, -1),
        .is_read_only = child.place.kind == PLACE_NONE,
        .is_virtual = child.is_virtual,
    };
    ExactValue value;
    ExactValue key;
    if (presenter->is_exact && !is_heading) {
        value = present_exact(presenter, SCRATCH_EXACT_VALUE, -1);
        view.exact_value = &value;
    }
    if (presenter->is_exact && !lua_isnil(thread, -2)) {
        key = present_exact(presenter, SCRATCH_EXACT_KEY, -2);
        view.exact_key = &key;
    }
    visit(context, &view);
    lua_pop(thread, 2);
}
