/* Which function of the old text each closure was made from. The old text is compiled again, and a
 * closure must have exactly the code and the lines of one of its functions. */
#include "core/reload/plan.h"

static const char not_lua[] = "this source is not Lua: reload it with the compiled code as 'text'";

/* ---- The two texts ---- */

static bool list_functions(Version *version, Shape *shape) {
    bool is_listed =
        shape && ARRAY_PUSH(&version->functions, (TextFunction){shape, .closure = NONE});
    for (size_t child = 0; is_listed && child < shape->children.count; child++) {
        is_listed = list_functions(version, shape->children.items[child]);
    }
    return is_listed;
}

/* Pushes the compiled text, or why it does not compile. */
static bool compile(Plan *plan, const Version *version) {
    size_t length;
    const char *code = version_code(version, &length);
    int status = engine_load_unseen(plan->engine, plan->thread, code, length, plan->name.bytes);
    plan_check_memory(plan, status != LUA_ERRMEM);
    return status == LUA_OK;
}

/* The compiled text is on top of the stack. */
static void read_version(Plan *plan, Version *version) {
    plan_check_memory(plan, list_functions(version, shapes_read(&plan->shapes, plan->thread)));
    if (!syntax_read(&version->syntax, text_string(&version->text), version->text.length)) {
        plan_refuse(plan, "%s, at line %d", version->syntax.problem, version->syntax.problem_line);
    }
    if (version->syntax.functions.count != version->functions.count) {
        plan_refuse(plan, "the file uses syntax that the debugger does not know");
    }
    plan_check_memory(plan, identities_read(&version->identities, &version->syntax));
}

static bool is_of_other_language(const Plan *plan) {
    static const char *const endings[] = {".fnl", ".moon", ".tl", ".ts", ".yue", NULL};
    const char *ending = strrchr(plan->name.bytes, '.');
    return ending && tokens_is_among(ending, strlen(ending), endings);
}

static void read_new_text(Plan *plan) {
    if (compile(plan, &plan->new)) {
        read_version(plan, &plan->new);
        lua_replace(plan->thread, NEW_MAIN_SLOT);
        return;
    }
    if (is_of_other_language(plan)) {
        plan_refuse(plan, "%s", not_lua);
    }
    lua_error(plan->thread);
}

static bool fetch_old_text(Plan *plan) {
    Text *text = &plan->old.text;
    if (!plan->has_memory) {
        return sources_loaded_text(plan->reload->sources, plan->chunk, text) == TEXT_CERTAIN;
    }
    size_t length;
    lua_rawgeti(plan->thread, MEMORY_SLOT, MEMORY_TEXT);
    const char *bytes = lua_tolstring(plan->thread, -1, &length);
    text_append(text, bytes, length);
    lua_pop(plan->thread, 1);
    plan_check_memory(plan, !text->failed);
    return true;
}

static bool has_live_code(const Plan *plan, const Shape *shape) {
    bool has = shape->index < plan->live_shape_count;
    for (size_t child = 0; child < shape->children.count && !has; child++) {
        has = has_live_code(plan, shape->children.items[child]);
    }
    return has;
}

/* A host may have changed the text as it loaded it. Then no closure fits what the file had. */
static bool is_loaded_text(Plan *plan) {
    const Shape *shape = shapes_read(&plan->shapes, plan->thread);
    plan_check_memory(plan, shape);
    return plan->has_memory || plan->closures.count == 0 || has_live_code(plan, shape);
}

static void read_old_text(Plan *plan) {
    int top = lua_gettop(plan->thread);
    plan->knows_old_text =
        fetch_old_text(plan) && compile(plan, &plan->old) && is_loaded_text(plan);
    if (!plan->knows_old_text) {
        text_truncate(&plan->old.text, 0);
        text_append(&plan->old.text, text_string(&plan->new.text), plan->new.text.length);
        plan_check_memory(plan, !plan->old.text.failed);
        lua_pushvalue(plan->thread, NEW_MAIN_SLOT);
    }
    read_version(plan, &plan->old);
    lua_settop(plan->thread, top);
}

/* ---- Closures ---- */

/* The function that follows this one and all that are inside it. */
static int skip_function(const Version *version, int function) {
    const Shape *shape = version->functions.items[function++].shape;
    for (size_t child = 0; child < shape->children.count; child++) {
        function = skip_function(version, function);
    }
    return function;
}

int origins_find_child(const Plan *plan, const Shape *shape, int old, size_t child) {
    const Shape *inner = shape->children.items[child];
    if (!inner->is_shared || shape != plan->old.functions.items[old].shape) {
        return inner->is_shared ? NONE
                                : identities_find_function(&plan->old.identities, inner->origin.id);
    }
    int function = old + 1;
    for (; child > 0; child--) {
        function = skip_function(&plan->old, function);
    }
    return function;
}

static void label_shapes(Plan *plan) {
    for (size_t index = 0; index < plan->old.functions.count; index++) {
        plan->old.functions.items[index].shape->origin.id = 0;
    }
    for (size_t index = 0; index < plan->old.functions.count; index++) {
        Shape *shape = plan->old.functions.items[index].shape;
        shape->is_shared = shape->origin.id != 0;
        shape->origin = (CodeOrigin){plan->old.identities.functions[index].own_id, shape->hash};
    }
}

/* Without the old text: if a function's own code is unchanged, so is where its inner ones go. */
static void label_tree(Plan *plan, Shape *shape, int function) {
    const Shape *model = plan->old.functions.items[function].shape;
    shape->origin = (CodeOrigin){plan->old.identities.functions[function].own_id, shape->hash};
    bool is_unchanged =
        shape->own_hash == model->own_hash && shape->children.count == model->children.count;
    int inner = function + 1;
    for (size_t child = 0; is_unchanged && child < shape->children.count; child++) {
        label_tree(plan, shape->children.items[child], inner);
        inner = skip_function(&plan->old, inner);
    }
    plan->knows_old_text |= is_unchanged && function == MAIN_FUNCTION;
}

static void count_closure(Plan *plan, Version *version, int function, const FileClosure *closure) {
    if (function != NONE && version->functions.items[function].closure_count++ == 0) {
        version->functions.items[function].closure = (int)(closure - plan->closures.items);
    }
}

static void bind_closure(Plan *plan, FileClosure *closure, int old) {
    closure->old = old;
    if (old != NONE) {
        closure->new = plan->old.identities.functions[old].match;
    } else {
        int returning = identities_find_function(&plan->new.identities, closure->origin.id);
        bool is_free = returning != NONE && plan->new.identities.functions[returning].match == NONE;
        closure->new = is_free ? returning : NONE;
    }
    count_closure(plan, &plan->old, closure->old, closure);
    count_closure(plan, &plan->new, closure->new, closure);
}

/* The shape that several functions of the old text have, if the closure is of one of them. */
static const Shape *find_shared_shape(const Plan *plan, const FileClosure *closure) {
    int old = identities_find_function(&plan->old.identities, closure->origin.id);
    const Shape *shape = old == NONE ? NULL : plan->old.functions.items[old].shape;
    return shape && shape->is_shared && !closure->is_left_behind ? shape : NULL;
}

void origins_find(Plan *plan) {
    read_new_text(plan);
    read_old_text(plan);
    plan_check_memory(plan, identities_match(&plan->old.identities, &plan->new.identities));
    memory_recall_origins(plan);
    label_shapes(plan);
    for (size_t index = 0; index < plan->closures.count && !plan->knows_old_text; index++) {
        if (plan->closures.items[index].shape->first_line == 0) {
            label_tree(plan, plan->closures.items[index].shape, MAIN_FUNCTION);
        }
    }
    for (size_t index = 0; index < plan->closures.count; index++) {
        FileClosure *closure = &plan->closures.items[index];
        closure->origin = closure->is_left_behind ? closure->origin : closure->shape->origin;
        if (closure->shape->first_line == 0) {
            bind_closure(plan, closure, MAIN_FUNCTION);
        } else if (!find_shared_shape(plan, closure)) {
            bind_closure(plan, closure,
                         identities_find_function(&plan->old.identities, closure->origin.id));
        }
    }
}

/* ---- Closures that their code does not decide ---- */

static bool is_unbound(const FileClosure *closure) {
    return closure && closure->old == NONE && closure->new == NONE && !closure->is_left_behind;
}

/* Our VM knows the column of a function's `end`. */
static int find_by_column(Plan *plan, const FileClosure *closure, const Shape *shared) {
    survey_push_closure(plan, (int)(closure - plan->closures.items));
    const Code *code = engine_function_code(plan->engine, plan->thread, -1);
    lua_pop(plan->thread, 1);
    int count = code ? engine_instruction_count(code) : 0;
    int column = count > 0 ? engine_instruction(code, count - 1).column : 0;
    const Syntax *syntax = &plan->old.syntax;
    for (int function = 0; column > 0 && function < (int)syntax->functions.count; function++) {
        int end = syntax_node(syntax, syntax_function(syntax, function)->node)->span.end;
        if (plan->old.functions.items[function].shape == shared &&
            syntax_token(syntax, end - 1)->column == column) {
            return function;
        }
    }
    return NONE;
}

/* The closure that the place of a function's definition holds, unless the file moves things there.
 */
static FileClosure *find_in_place(Plan *plan, const Definition *definition) {
    if (definition->kind != VALUE_FUNCTION || !definition_is_final(definition) ||
        plan->old.functions.items[definition->function].closure_count > 0 ||
        places_is_reassigned(&plan->old.top, definition->place) ||
        !stores_push(plan, &plan->old, definition->place)) {
        return NULL;
    }
    FileClosure *closure = survey_find_closure(plan, -1);
    lua_pop(plan->thread, 1);
    return is_unbound(closure) ? closure : NULL;
}

static bool is_in_two_places(Plan *plan, const FileClosure *closure, size_t first) {
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        if (index != first &&
            find_in_place(plan, plan->old.top.definitions.items[index]) == closure) {
            return true;
        }
    }
    return false;
}

static void bind_by_places(Plan *plan) {
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        const Definition *definition = plan->old.top.definitions.items[index];
        FileClosure *closure = find_in_place(plan, definition);
        if (!closure) {
            continue;
        }
        const Shape *shape = plan->old.functions.items[definition->function].shape;
        if (find_shared_shape(plan, closure) == shape) {
            bind_closure(plan, closure, definition->function);
        } else if (!plan->knows_old_text && closure->origin.id == 0 &&
                   (closure->shape->hash == shape->hash ||
                    !is_in_two_places(plan, closure, index))) {
            label_tree(plan, closure->shape, definition->function);
            closure->origin = closure->shape->origin;
            bind_closure(plan, closure, definition->function);
        }
    }
}

/* Which of several functions it is does not matter as long as they stay alike. */
static int choose_among_equals(Plan *plan, const Shape *shared) {
    const Identity *chosen = NULL;
    uint64_t chosen_text = 0;
    for (size_t index = 0; index < plan->old.functions.count; index++) {
        const Identity *old = &plan->old.identities.functions[index];
        if (plan->old.functions.items[index].shape != shared) {
            continue;
        }
        uint64_t text = old->match == NONE ? 0 : plan->new.identities.functions[old->match].text;
        if (chosen && (text != chosen_text ||
                       (text != 0 && plan->new.functions.items[old->match].shape !=
                                         plan->new.functions.items[chosen->match].shape))) {
            plan_refuse(plan,
                        "cannot tell apart the functions with the same code that were at line %d",
                        shared->first_line);
        }
        chosen = chosen ? chosen : old;
        chosen_text = text;
    }
    return chosen ? chosen->index : NONE;
}

/* Without the old text, code that only one function has is taken to be that function, moved. */
static int find_moved(const Plan *plan, const FileClosure *closure) {
    int found = NONE;
    for (int function = 0; function < (int)plan->old.functions.count; function++) {
        if (plan->old.functions.items[function].shape->hash == closure->shape->hash) {
            if (found != NONE) {
                return NONE;
            }
            found = function;
        }
    }
    bool is_taken = found != NONE && plan->old.identities.functions[found].is_single &&
                    plan->old.functions.items[found].closure_count > 0;
    return is_taken ? NONE : found;
}

static void settle(Plan *plan, FileClosure *closure) {
    const Shape *shared = find_shared_shape(plan, closure);
    if (shared) {
        bind_closure(plan, closure, choose_among_equals(plan, shared));
        closure->is_one_of_several = true;
    } else if (!plan->knows_old_text) {
        int old = identities_find_function(&plan->old.identities, closure->shape->origin.id);
        closure->origin.hash = closure->shape->hash;
        bind_closure(plan, closure, old != NONE ? old : find_moved(plan, closure));
    }
}

void origins_settle(Plan *plan) {
    bool has_unbound = false;
    for (size_t index = 0; index < plan->closures.count; index++) {
        FileClosure *closure = &plan->closures.items[index];
        const Shape *shared = is_unbound(closure) ? find_shared_shape(plan, closure) : NULL;
        int old = shared ? find_by_column(plan, closure, shared) : NONE;
        if (old != NONE) {
            bind_closure(plan, closure, old);
        }
        has_unbound |= is_unbound(closure) && (shared || !plan->knows_old_text);
    }
    if (has_unbound) {
        bind_by_places(plan);
    }
    plan->has_instances |= plan->top_levels.count > 1;
    for (size_t index = 0; index < plan->closures.count; index++) {
        FileClosure *closure = &plan->closures.items[index];
        if (is_unbound(closure)) {
            settle(plan, closure);
        }
        const Identity *old =
            closure->old == NONE ? NULL : &plan->old.identities.functions[closure->old];
        if (old && old->is_ambiguous) {
            plan_refuse(plan,
                        "cannot tell what has become of the function that was at line %d: add or "
                        "remove its neighbours in one reload, and edit it in another",
                        syntax_function(&plan->old.syntax, closure->old)->first_line);
        }
        plan->has_instances |= old && old->is_single && !closure->is_one_of_several &&
                               plan->old.functions.items[closure->old].closure_count > 1;
    }
}
