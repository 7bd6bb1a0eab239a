/* On our VM. Each function of the new text gets one closure, its model, which holds the variables
 * of the top level. The old code is forwarded to it. */
#include "core/reload/cell.h"
#include "core/reload/swap.h"
#include "core/stack/activation.h"
#include "moonstep_rewind.h"

const bool swap_reaches_future_closures = true;

static const char substitutes_key;

static void push_substitutes(Plan *plan) {
    plan_push_weak_table(plan, &substitutes_key, "k");
    probe_exempt(plan->thread, -1);
}

void swap_push_leftovers(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    push_substitutes(plan);
    for (lua_pushnil(thread); lua_next(thread, -2);) {
        lua_pushboolean(thread, true);
        lua_rawset(thread, -5);
    }
    lua_pop(thread, 1);
}

bool swap_push_upvalue(Plan *plan, int index, const char *name) {
    int number = activation_find_upvalue(plan->thread, index, name);
    if (number > 0) {
        cell_push_upvalue(plan->thread, index, number);
    }
    return number > 0;
}

void swap_push_globals(Plan *plan, int index) {
    compat_push_default_environment(plan->thread, index);
}

/* Gives the number of the next function. */
static int make_models(Plan *plan, ProbeCode *code, int function) {
    probe_push_closure(plan->thread, code);
    lua_rawseti(plan->thread, SWAP_SLOT, function++);
    for (int child = 0; child < probe_code_info(code).child_count; child++) {
        function = make_models(plan, probe_code_child(code, child), function);
    }
    return function;
}

void swap_push_function(Plan *plan, int function) {
    if (lua_rawgeti(plan->thread, SWAP_SLOT, function) == LUA_TNIL) {
        lua_pop(plan->thread, 1);
        make_models(plan, probe_function_code(plan->thread, NEW_MAIN_SLOT), MAIN_FUNCTION);
        lua_rawgeti(plan->thread, SWAP_SLOT, function);
    }
}

void swap_prepare(Plan *plan) {
    lua_State *thread = plan->thread;
    for (int function = 0; function < (int)plan->new.syntax.functions.count; function++) {
        swap_push_function(plan, function);
        const SyntaxFunction *new = plan_function(plan, function);
        for (size_t capture = 0; capture < new->captures.count; capture++) {
            int variable = new->captures.items[capture];
            int number = activation_find_upvalue(thread, lua_gettop(thread),
                                                 plan_variable(plan, variable)->name);
            int index = variables_index(plan, &plan->new, variable);
            if (number > 0 && plan->variables[index].finding == FOUND_VARIABLE) {
                lua_rawgeti(thread, CELLS_SLOT, index);
                cell_join(thread, -2, number);
            }
        }
        lua_pop(thread, 1);
    }
}

void swap_push_outcome(Plan *plan, int index) {
    lua_pushvalue(plan->thread, index);
}

/* The table of substitutes is on top of the stack. */
static void forward(Plan *plan, ProbeCode *code, int function) {
    lua_State *thread = plan->thread;
    bool is_new = probe_code_info(code).chunk ==
                  probe_code_info(probe_function_code(thread, NEW_MAIN_SLOT)).chunk;
    if (!is_new && !probe_successor(code)) {
        lua_rawgeti(thread, SWAP_SLOT, function);
        probe_forward(thread, code, -1, -2);
        lua_pop(thread, 1);
    }
}

/* Old frames may yet make closures of the functions inside them. */
static void forward_children(Plan *plan, ProbeCode *code, const Shape *shape, int old) {
    for (size_t child = 0; child < shape->children.count; child++) {
        int inner = origins_find_child(plan, shape, old, child);
        if (inner == NONE) {
            continue;
        }
        forward_children(plan, probe_code_child(code, (int)child), shape->children.items[child],
                         inner);
        if (plan->old.functions.items[inner].closure_count == 0 && needs_are_met(plan, inner)) {
            forward(plan, probe_code_child(code, (int)child),
                    plan->old.identities.functions[inner].match);
        }
    }
}

static ProbeCode *code_of(const Plan *plan, size_t closure) {
    survey_push_closure(plan, (int)closure);
    ProbeCode *code = probe_function_code(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return code;
}

/* A closure's code is its successor once it is forwarded, so the children come first. */
static void forward_closures(Plan *plan) {
    for (size_t index = 0; index < plan->closures.count; index++) {
        const FileClosure *closure = &plan->closures.items[index];
        if (closure->old != NONE) {
            forward_children(plan, code_of(plan, index), closure->shape, closure->old);
        }
    }
    for (size_t index = 0; index < plan->closures.count; index++) {
        if (plan->closures.items[index].new != NONE) {
            forward(plan, code_of(plan, index), plan->closures.items[index].new);
        }
    }
}

/* For the frames that still run old code. If it has only moved it joins the new unit. */
static void retire_unit(Plan *plan, Unit *unit, Unit *new_unit) {
    unit->is_replaced = true;
    for (size_t index = unit->codes.count; index-- > 0;) {
        Code *code = unit->codes.items[index];
        if (probe_adopt_lines(plan->thread, code->body)) {
            ProbeCodeInfo info = probe_code_info(code->body);
            code_move(code, new_unit, info.first_line, info.last_line);
        }
    }
    unit_destroy_if_empty(unit);
}

void swap_commit(Plan *plan, const ChunkDescription *description) {
    push_substitutes(plan);
    forward_closures(plan);
    lua_pushvalue(plan->thread, NEW_MAIN_SLOT);
    Unit *new_unit = engine_adopt_code(plan->engine, plan->thread, description);
    lua_pop(plan->thread, 2);
    plan->reload->lift_breakpoints(plan->reload->context);
    const CodeIndex *units = engine_units(plan->engine);
    for (size_t index = units->count; new_unit && index-- > 0;) {
        Unit *unit = units->items[index];
        if (unit != new_unit && plan_has_unit(plan, unit)) {
            retire_unit(plan, unit, new_unit);
        }
    }
}
