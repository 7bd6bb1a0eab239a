/* What one reload of a file tells the next: the text, the variables, the origins of old code, and
 * what of that text was left out and so is not in force. */
#include "core/reload/swap.h"
#include "core/reload/undo.h"

/* The addresses are keys in the registry: of the memory of each file by its chunk name, of the
 * memory that a closure has a part in, and of the origin of each closure that was left behind. */
static const char memories_key, heirs_key, left_behind_key;

/* ---- Entries ---- */

static void push_bytes(lua_State *thread, const void *bytes, size_t size) {
    lua_pushlstring(thread, bytes, size);
}

static bool pop_bytes(lua_State *thread, void *bytes, size_t size) {
    const char *found = lua_tostring(thread, -1);
    if (found) {
        memcpy(bytes, found, size);
    }
    lua_pop(thread, 1);
    return found;
}

bool memory_push(const Plan *plan, MemoryPart part, uint64_t key) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, MEMORY_SLOT, (int)part);
    if (plan->has_memory) {
        push_bytes(thread, &key, sizeof key);
        lua_rawget(thread, -2);
        lua_remove(thread, -2);
    }
    return !lua_isnil(thread, -1);
}

bool memory_get_word(const Plan *plan, MemoryPart part, uint64_t key, uint64_t *word) {
    memory_push(plan, part, key);
    return pop_bytes(plan->thread, word, sizeof *word);
}

void memory_set(const Plan *plan, MemoryPart part, uint64_t key) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, NEW_MEMORY_SLOT, (int)part);
    push_bytes(thread, &key, sizeof key);
    lua_pushvalue(thread, -3);
    lua_rawset(thread, -3);
    lua_pop(thread, 2);
}

void memory_set_word(const Plan *plan, MemoryPart part, uint64_t key, uint64_t word) {
    push_bytes(plan->thread, &word, sizeof word);
    memory_set(plan, part, key);
}

/* ---- Opening ---- */

/* The memory is on top of the stack. Once the program has loaded the file afresh, and dropped the
 * old closures, it is void. */
static bool is_in_force(Plan *plan) {
    lua_State *thread = plan->thread;
    int memory = lua_gettop(thread);
    lua_rawgeti(thread, memory, MEMORY_CHUNK);
    bool is_so = plan->closures.count == 0 && lua_touserdata(thread, -1) == plan->chunk;
    plan_push_weak_table(plan, &heirs_key, "kv");
    for (size_t closure = 0; closure < plan->closures.count && !is_so; closure++) {
        survey_push_closure(plan, (int)closure);
        lua_rawget(thread, memory + 2);
        is_so = lua_rawequal(thread, -1, memory);
        lua_pop(thread, 1);
    }
    lua_settop(thread, memory);
    return is_so;
}

static void keep_part(const Plan *plan, MemoryPart part) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, MEMORY_SLOT, (int)part);
    int old = lua_gettop(thread);
    lua_rawgeti(thread, NEW_MEMORY_SLOT, (int)part);
    for (lua_pushnil(thread); plan->has_memory && lua_next(thread, old);) {
        lua_pushvalue(thread, -2);
        lua_insert(thread, -2);
        lua_rawset(thread, old + 1);
    }
    lua_settop(thread, old - 1);
}

void memory_open(Plan *plan) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    plan_push_table(plan, &memories_key);
    push_bytes(thread, plan->name.bytes, plan->name.length);
    lua_rawget(thread, -2);
    plan->has_memory = lua_istable(thread, -1) && is_in_force(plan);
    if (plan->has_memory) {
        lua_replace(thread, MEMORY_SLOT);
    }
    for (int part = MEMORY_CELLS; part < MEMORY_PART_END; part++) {
        lua_newtable(thread);
        lua_rawseti(thread, NEW_MEMORY_SLOT, part);
    }
    keep_part(plan, MEMORY_REMOVED);
    keep_part(plan, MEMORY_EXITS);
    lua_settop(thread, top);
}

void memory_recall_origins(Plan *plan) {
    lua_State *thread = plan->thread;
    for (size_t index = 0; index < plan->live_shape_count; index++) {
        Shape *shape = plan->shapes.all.items[index];
        memory_push(plan, MEMORY_ORIGINS, shape->key);
        pop_bytes(thread, &shape->origin, sizeof shape->origin);
    }
    plan_push_weak_table(plan, &left_behind_key, "k");
    for (size_t index = 0; index < plan->closures.count; index++) {
        FileClosure *closure = &plan->closures.items[index];
        survey_push_closure(plan, (int)index);
        lua_rawget(thread, -2);
        closure->is_left_behind = pop_bytes(thread, &closure->origin, sizeof closure->origin);
    }
    lua_pop(thread, 1);
}

/* ---- Saving ---- */

/* A function that is gone keeps its id in case it comes back, unless another could take that. */
static CodeOrigin carry_over(const Plan *plan, CodeOrigin origin) {
    int function = identities_find_function(&plan->old.identities, origin.id);
    const Identity *old = function == NONE ? NULL : &plan->old.identities.functions[function];
    int namesake = identities_find_function(&plan->new.identities, origin.id);
    if (old && old->match != NONE) {
        origin.id = plan->new.identities.functions[old->match].own_id;
    } else if (old ? old->has_namesakes
                   : namesake != NONE && plan->new.identities.functions[namesake].match != NONE) {
        origin.id = 0;
    }
    return origin;
}

static void save_origin(const Plan *plan, const Shape *shape, CodeOrigin origin) {
    push_bytes(plan->thread, &origin, sizeof origin);
    memory_set(plan, MEMORY_ORIGINS, shape->key);
}

/* On Lua 5.1 the code of a successor is not that of its text. Gives the next function. */
static int save_successor(const Plan *plan, const Shape *shape, int function) {
    save_origin(plan, shape,
                (CodeOrigin){plan->new.identities.functions[function].own_id,
                             plan->new.functions.items[function].shape->hash});
    function++;
    for (size_t child = 0; child < shape->children.count; child++) {
        function = save_successor(plan, shape->children.items[child], function);
    }
    return function;
}

/* Pops a closure, whose presence will show that the memory is in force. */
static void save_heir(Plan *plan) {
    plan_push_weak_table(plan, &heirs_key, "kv");
    lua_insert(plan->thread, -2);
    lua_pushvalue(plan->thread, NEW_MEMORY_SLOT);
    undo_set_field(plan->thread, UNDO_SLOT);
}

/* Pops a closure that will run a function of the new text. */
static void save_new_closure(Plan *plan, int function) {
    if (!compat_can_join_upvalues(plan->thread)) {
        const Shape *shape = shapes_read(&plan->shapes, plan->thread);
        plan_check_memory(plan, shape);
        save_successor(plan, shape, function);
    }
    save_heir(plan);
}

static void save_closure(Plan *plan, int index) {
    lua_State *thread = plan->thread;
    const FileClosure *closure = &plan->closures.items[index];
    if (closure->new == NONE || closure->is_left_behind) {
        CodeOrigin origin = carry_over(plan, closure->origin);
        plan_push_weak_table(plan, &left_behind_key, "k");
        survey_push_closure(plan, index);
        if (closure->new == NONE) {
            push_bytes(thread, &origin, sizeof origin);
        } else {
            lua_pushnil(thread);
        }
        undo_set_field(thread, UNDO_SLOT);
    }
    if (closure->new == NONE || plan->new.functions.items[closure->new].closure == index) {
        survey_push_closure(plan, index);
        if (closure->new != NONE) {
            swap_push_outcome(plan, -1);
            save_new_closure(plan, closure->new);
        }
        save_heir(plan);
    }
}

static void save_cells(Plan *plan) {
    for (int variable = 0; variable < (int)plan->new.syntax.variables.count; variable++) {
        int index = variables_index(plan, &plan->new, variable);
        if (plan->variables[index].finding == FOUND_VARIABLE) {
            lua_rawgeti(plan->thread, CELLS_SLOT, index);
            memory_set(plan, MEMORY_CELLS, (uint64_t)variable);
        }
    }
}

void memory_save(Plan *plan) {
    lua_State *thread = plan->thread;
    save_cells(plan);
    for (size_t index = 0; index < plan->live_shape_count; index++) {
        const Shape *shape = plan->shapes.all.items[index];
        if (shape->origin.id != 0 && !shape->is_shared) {
            save_origin(plan, shape, carry_over(plan, shape->origin));
        }
    }
    for (int index = 0; index < (int)plan->closures.count; index++) {
        save_closure(plan, index);
    }
    for (size_t index = 0; index < plan->added.count; index++) {
        lua_rawgeti(thread, ADDED_SLOT, plan->added.items[index]);
        save_new_closure(plan, plan->added.items[index]);
    }
    push_bytes(thread, text_string(&plan->new.text), plan->new.text.length);
    lua_rawseti(thread, NEW_MEMORY_SLOT, MEMORY_TEXT);
    lua_pushlightuserdata(thread, plan->chunk);
    lua_rawseti(thread, NEW_MEMORY_SLOT, MEMORY_CHUNK);
    plan_push_table(plan, &memories_key);
    push_bytes(thread, plan->name.bytes, plan->name.length);
    lua_pushvalue(thread, NEW_MEMORY_SLOT);
    undo_set_field(thread, UNDO_SLOT);
}
