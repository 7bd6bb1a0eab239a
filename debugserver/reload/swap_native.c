/* On our VM. Each function of the new text gets one closure, its model, which holds the variables
 * of the top level. The old code is forwarded to it. */
#include "inspect/activation.h"
#include "moonstep_rewind.h"
#include "reload/cell.h"
#include "reload/swap.h"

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
    for (int function = 0; function < (int)plan->top.syntax.functions.count; function++) {
        swap_push_function(plan, function);
        const SyntaxFunction *new = plan_function(plan, function);
        for (size_t capture = 0; capture < new->captures.count; capture++) {
            int variable = new->captures.items[capture];
            int number = activation_find_upvalue(thread, lua_gettop(thread),
                                                 plan_variable(plan, variable)->name);
            if (number > 0 && plan->findings[variable] == FOUND_VARIABLE) {
                lua_rawgeti(thread, CELLS_SLOT, variable);
                cell_join(thread, -2, number);
            }
        }
        lua_pop(thread, 1);
    }
}

void swap_push_outcome(Plan *plan, int index) {
    lua_pushvalue(plan->thread, index);
}

/* Code that has no closure now was not considered when the variables were provided. */
static bool has_all_upvalues(const Plan *plan, const Shape *shape) {
    const SyntaxFunction *new = plan_function(plan, shape->match);
    for (size_t capture = 0; shape->closure_count == 0 && capture < new->captures.count;
         capture++) {
        int variable = new->captures.items[capture];
        if (plan_is_upvalue(plan, shape->match, variable) &&
            plan->findings[variable] != FOUND_VARIABLE &&
            !shape_has_word(shape, plan_name_hash(plan, variable), WORD_UPVALUE)) {
            return false;
        }
    }
    return true;
}

/* The table of substitutes is on top of the stack. */
static void forward(Plan *plan, ProbeCode *code, const Shape *shape) {
    lua_State *thread = plan->thread;
    ProbeCodeInfo info = probe_code_info(code);
    if (info.chunk == probe_code_info(probe_function_code(thread, NEW_MAIN_SLOT)).chunk) {
        return;
    }
    if (shape->match != NONE && !probe_successor(code) && has_all_upvalues(plan, shape)) {
        lua_rawgeti(thread, SWAP_SLOT, shape->match);
        probe_forward(thread, code, -1, -2);
        lua_pop(thread, 1);
    }
    for (size_t child = 0; child < shape->children.count; child++) {
        forward(plan, probe_code_child(code, (int)child), shape->children.items[child]);
    }
}

static void forward_closures(Plan *plan, bool have_parents) {
    for (size_t closure = 0; closure < plan->closures.count; closure++) {
        survey_push_closure(plan, (int)closure);
        ProbeCode *code = probe_function_code(plan->thread, -1);
        lua_pop(plan->thread, 1);
        if ((plan->closures.items[closure]->parent != NULL) == have_parents) {
            forward(plan, code, plan->closures.items[closure]);
        }
    }
}

/* For the frames that still run old code. If it has only moved it joins the new unit. If not, it
 * keeps its lines, and takes only the breakpoints that are in its successor too. */
static void retire_unit(Plan *plan, Unit *unit, Unit *new_unit) {
    unit->is_replaced = true;
    for (size_t index = unit->codes.count; index-- > 0;) {
        Code *code = unit->codes.items[index];
        ProbeCode *successor = probe_successor(code->body);
        if (probe_adopt_lines(plan->thread, code->body)) {
            ProbeCodeInfo info = probe_code_info(code->body);
            code_move(code, new_unit, info.first_line, info.last_line);
        } else {
            code_keep_lines(code, successor ? probe_label(successor) : NULL);
        }
    }
    unit_destroy_if_empty(unit);
}

void swap_commit(Plan *plan, const ChunkDescription *description) {
    push_substitutes(plan);
    /* Going by their parents first tells apart functions that have one shape. */
    forward_closures(plan, false);
    forward_closures(plan, true);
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
