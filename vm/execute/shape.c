#include "execute/shape.h"

#include "execute/lower.h"
#include "object/table_size.h"

enum {
    LOOKAHEAD = 160
};

typedef struct Names {
    String *items[SHAPE_LIMIT];
    size_t count;
    bool has_list; /* The constructor has list items too. */
} Names;

static void add_name(Names *names, String *name) {
    for (size_t index = 0; index < names->count; index++) {
        if (names->items[index] == name) {
            return;
        }
    }
    if (names->count < SHAPE_LIMIT) {
        names->items[names->count++] = name;
    }
}

/* Whether this looks like `setmetatable(table, class)`, which leaves the table one register down.
 * A wrong guess costs only a few unused nodes. */
static bool passes_table_through(Instruction instruction, int holder) {
    return instruction_opcode(instruction) == OP_CALL && instruction_a(instruction) == holder - 1 &&
           instruction_b(instruction) == 3 && instruction_c(instruction) == 2;
}

/* Collects the fields that are set on every path, while the table stays in a known register. */
static void foresee_names(const Prototype *prototype, int start, Names *names) {
    int holder = instruction_a(prototype->instructions[start]);
    int conditional_until = 0;
    for (int position = start + 1;
         position < prototype->instruction_count && position < start + LOOKAHEAD; position++) {
        Instruction instruction = prototype->instructions[position];
        Opcode opcode = instruction_opcode(instruction);
        int target = instruction_target(instruction, position);
        bool is_certain = position >= conditional_until;
        bool returns = opcode >= OP_TAILCALL && opcode <= OP_RETURN1;
        if (opcode == OP_SETFIELD && instruction_a(instruction) == holder && is_certain) {
            add_name(names, prototype->constants[instruction_b(instruction)].as.string);
        } else if (opcode == OP_SETLIST && instruction_a(instruction) == holder) {
            names->has_list = true;
        } else if (passes_table_through(instruction, holder)) {
            holder--;
        } else if ((returns && is_certain) || (target >= 0 && target <= start) ||
                   (opcode_writes_a(opcode) && instruction_a(instruction) == holder)) {
            return;
        } else if (target > conditional_until) {
            conditional_until = target;
        }
    }
}

void shape_learn(lua_State *thread, const Prototype *prototype, Operation *operation) {
    assert(operation->plain == HANDLER_new_record && !operation->shape);
    if (prototype->first_line == 0 && operation->c++ == 0) {
        return;
    }
    int position = (int)(operation - prototype->operations);
    Names names;
    names.count = 0;
    names.has_list = false;
    foresee_names(prototype, position, &names);
    size_t entry_count = new_table_entry_count(&prototype->instructions[position]);
    /* A field beyond the constructor's own may resize an array part, and so must be inserted. */
    if (names.has_list && names.count > entry_count) {
        names.count = entry_count;
    }
    operation->shape = table_shape_new(thread, names.items, names.count, entry_count);
}
