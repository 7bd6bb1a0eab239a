#include "compiler/generator.h"

enum {
    /* List items wait in registers, and are stored this many at a time. */
    ITEMS_PER_BATCH = 50,
    /* A count too large for operand C keeps its higher part in the next instruction. */
    COUNT_RADIX = OPERAND_MAX + 1,
};

typedef struct Progress {
    int stored_items;
    int waiting_items;
    int keyed_fields;
} Progress;

/* The first fields of a constructor so large that its tree should not be kept: a data file is one
 * expression. The table's register is not known yet, so the code assumes `base`. */
typedef struct TableHead {
    CodeBuffer code;
    int base;
    Progress progress;
} TableHead;

static void store_items(OpenFunction *function, int table, Progress *progress, bool is_open,
                        TextPoint at) {
    int stored = progress->stored_items;
    int count = is_open ? 0 : progress->waiting_items;
    emit(function,
         encode_abck(OP_SETLIST, table, count, stored % COUNT_RADIX, stored >= COUNT_RADIX), at);
    if (stored >= COUNT_RADIX) {
        emit(function, encode_ax(OP_EXTRAARG, stored / COUNT_RADIX), at);
    }
    progress->stored_items += progress->waiting_items;
    progress->waiting_items = 0;
    function->top = table + 1;
}

static void generate_fields(OpenFunction *function, int table, TreeNode *fields, Progress *progress,
                            bool are_last) {
    for (TreeNode *field = fields; field; field = field->next) {
        if (field->kind == NODE_FIELD) {
            int base = function->top;
            generate_store(function, generate_field(function, table, field->left, field->at),
                           field->right);
            function->top = base;
            progress->keyed_fields++;
        } else if (are_last && !field->next && node_is_multiple(field)) {
            generate_multiple(function, field, ALL_VALUES);
            store_items(function, table, progress, true, field->taken);
        } else {
            generate_push(function, field);
            if (++progress->waiting_items == ITEMS_PER_BATCH) {
                store_items(function, table, progress, false, field->taken);
            }
        }
    }
}

void generate_table_head(OpenFunction *function, TreeNode *node) {
    TableHead *head = node->table.head;
    if (!head) {
        head = node->table.head = loader_allocate(function->loader, sizeof *head);
        *head = (TableHead){.base = function->top};
    }
    CodeBuffer own_code = function->code;
    function->code = head->code;
    function_reserve(function, 1 + head->progress.waiting_items);
    generate_fields(function, head->base, node->table.fields, &head->progress, false);
    function->top = head->base;
    head->code = function->code;
    function->code = own_code;
    node->table.fields = NULL;
}

/* 0 for no keyed fields, or else one more than the logarithm of the room that they need. */
static int encode_keyed_size(int count) {
    int size = 0;
    while (((int64_t)1 << size) / 2 < count) {
        size++;
    }
    return size;
}

void generate_table(OpenFunction *function, TreeNode *node) {
    int table = function_reserve(function, 1);
    int start = emit(function, encode_abc(OP_NEWTABLE, table, 0, 0), node->at);
    emit(function, encode_ax(OP_EXTRAARG, 0), node->at);

    Progress progress = {0};
    TableHead *head = node->table.head;
    if (head) {
        progress = head->progress;
        code_splice(function, &head->code, head->base, table - head->base);
        function_reserve(function, progress.waiting_items);
    }
    generate_fields(function, table, node->table.fields, &progress, true);
    if (progress.waiting_items > 0) {
        store_items(function, table, &progress, false, node->table.end);
    }

    int items = progress.stored_items;
    Instruction *creation = &function->code.instructions.items[start];
    creation[0] = encode_abck(OP_NEWTABLE, table, encode_keyed_size(progress.keyed_fields),
                              items % COUNT_RADIX, items >= COUNT_RADIX);
    creation[1] = encode_ax(OP_EXTRAARG, items / COUNT_RADIX);
}
