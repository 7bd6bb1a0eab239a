/* Reads from the text where a function or a variable goes. */
#include "core/reload/identity.h"

enum {
    LIST_ITEM = 1,
    RETURNED,
    OTHERWISE,
    REPEATED,
};

enum {
    /* How much of a local's value is read, since each function of a large table reads it again. */
    VALUE_TOKEN_LIMIT = 100,
};

static uint64_t digest_node(const Syntax *syntax, int node) {
    return digest_outside_functions(syntax, syntax_node(syntax, node)->span);
}

static uint64_t digest_with_meaning(const Syntax *syntax, int node) {
    return digest_node(syntax, node) + meanings_digest(syntax, node, false);
}

static int parent_of(const Syntax *syntax, int node) {
    return syntax_node(syntax, node)->parent;
}

static uint64_t position_of(const Syntax *syntax, int node) {
    uint64_t position = 0;
    for (int other = syntax_child(syntax, parent_of(syntax, node)); other != node;
         other = syntax_next(syntax, other)) {
        position++;
    }
    return position;
}

/* `.name`, `:name` and `["name"]` are one key. */
static uint64_t digest_key(const Syntax *syntax, int key) {
    int child = syntax_is(syntax, key, NODE_KEY) ? syntax_child(syntax, key) : key;
    if (child == NONE || syntax_first_token(syntax, child)->kind == TOKEN_STRING) {
        Span span = syntax_node(syntax, child == NONE ? key : child)->span;
        if (span.end == span.first + 1) {
            return digest_word(syntax_token(syntax, span.first));
        }
    }
    return digest_with_meaning(syntax, key);
}

static uint64_t digest_target(const Syntax *syntax, int target) {
    if (!syntax_is(syntax, target, NODE_CHAIN)) {
        return digest_node(syntax, target);
    }
    int part = syntax_child(syntax, target);
    uint64_t digest = digest_with_meaning(syntax, part);
    while ((part = syntax_next(syntax, part)) != NONE) {
        digest = digest_add(digest, digest_key(syntax, part));
    }
    return digest;
}

/* The literals by which a record such as `{ name = "quit", run = f }` is known, in any order. */
static uint64_t digest_record(const Syntax *syntax, int table, bool has_only_strings) {
    uint64_t digest = 0;
    for (int entry = syntax_child(syntax, table); entry != NONE;
         entry = syntax_next(syntax, entry)) {
        const Token *last = syntax_token(syntax, syntax_node(syntax, entry)->span.end - 1);
        int first = syntax_child(syntax, entry);
        int value = syntax_is(syntax, first, NODE_KEY) ? syntax_next(syntax, first) : first;
        bool is_path = syntax_is(syntax, value, NODE_CHAIN) && last->kind == TOKEN_FIELD;
        if (is_path || (syntax_is(syntax, value, NODE_LITERAL) &&
                        (last->kind == TOKEN_STRING || !has_only_strings))) {
            digest += digest_node(syntax, entry);
        }
        if (is_path || syntax_is(syntax, value, NODE_NAME)) {
            digest += meanings_digest(syntax, value, true);
        }
    }
    return digest;
}

static uint64_t digest_destination(const Syntax *syntax, int node);

static uint64_t digest_argument(const Syntax *syntax, int argument) {
    int arguments = parent_of(syntax, argument);
    int call = parent_of(syntax, arguments);
    uint64_t digest = digest_destination(syntax, call);
    bool sets_metatable = token_is(syntax_first_token(syntax, call), "setmetatable");
    if (sets_metatable && argument == syntax_child(syntax, arguments)) {
        return digest;
    }
    Span callee = {syntax_node(syntax, call)->span.first,
                   syntax_node(syntax, arguments)->span.first};
    digest = digest_add(digest, digest_outside_functions(syntax, callee));
    for (int part = syntax_child(syntax, call); part != arguments;
         part = syntax_next(syntax, part)) {
        digest += meanings_digest(syntax, part, false);
    }
    bool is_named = syntax_is(syntax, parent_of(syntax, call), NODE_LIST);
    for (int other = syntax_child(syntax, arguments); other != NONE;
         other = syntax_next(syntax, other)) {
        bool is_table = syntax_is(syntax, other, NODE_TABLE);
        bool is_content = is_table && (sets_metatable || (other == argument && is_named));
        if (other == argument) {
            digest = digest_add(digest, position_of(syntax, argument));
        }
        if (is_table ? !is_content : other != argument) {
            digest = digest_add(digest, is_table ? digest_record(syntax, other, false)
                                                 : digest_with_meaning(syntax, other));
        }
    }
    return digest;
}

static uint64_t digest_destination(const Syntax *syntax, int node) {
    int parent = parent_of(syntax, node);
    int target = syntax_target(syntax, node);
    const Node *holder = syntax_node(syntax, parent);
    switch (holder->kind) {
    case NODE_ENTRY: {
        uint64_t record = syntax_is(syntax, node, NODE_TABLE) && target == NONE
                              ? digest_record(syntax, node, true)
                              : 0;
        return digest_add(digest_destination(syntax, holder->parent),
                          target == NONE ? LIST_ITEM + record : digest_key(syntax, target));
    }
    case NODE_ARGUMENTS:
        return digest_argument(syntax, node);
    case NODE_LIST:
        return target == NONE ? digest_add(RETURNED, position_of(syntax, node))
                              : digest_target(syntax, target);
    case NODE_OPERATION: {
        Span before = {holder->span.first, syntax_node(syntax, node)->span.first};
        return digest_add(digest_destination(syntax, parent),
                          digest_outside_functions(syntax, before));
    }
    default:
        return holder->kind == NODE_FUNCTION || node_is_statement(holder)
                   ? holder->kind
                   : digest_destination(syntax, parent);
    }
}

static uint64_t digest_branch(const Syntax *syntax, int block) {
    int first = syntax_child(syntax, parent_of(syntax, block));
    int previous = first;
    while (syntax_next(syntax, previous) != block) {
        previous = syntax_next(syntax, previous);
    }
    return syntax_is(syntax, previous, NODE_BLOCK)
               ? digest_add(digest_node(syntax, first), OTHERWISE)
               : digest_node(syntax, previous);
}

static uint64_t digest_first_export(const Syntax *syntax, int block) {
    int statement = syntax_child(syntax, block);
    while (statement != NONE && !syntax_is(syntax, statement, NODE_ASSIGNMENT)) {
        statement = syntax_next(syntax, statement);
    }
    return statement == NONE ? 0 : digest_node(syntax, syntax_child(syntax, statement));
}

/* The first call after a local function's statement that is given it, as in `on(name, handler)`. */
static uint64_t digest_registration(const Syntax *syntax, int name) {
    int variable = syntax_first_token(syntax, name)->variable;
    int statement = parent_of(syntax, parent_of(syntax, name));
    if (!syntax_is(syntax, statement, NODE_LOCAL) ||
        !syntax_is(syntax, syntax_value(syntax, name), NODE_FUNCTION)) {
        return 0;
    }
    while ((statement = syntax_next(syntax, statement)) != NONE) {
        Span span = syntax_node(syntax, statement)->span;
        for (int index = span.first; syntax_is(syntax, statement, NODE_CALL) && index < span.end;
             index = syntax_skip(syntax, index)) {
            if (syntax_token(syntax, index)->variable == variable) {
                return digest_with_meaning(syntax, statement);
            }
        }
    }
    return 0;
}

/* The text of what the locals in a function's statement were given, tables included. */
static uint64_t digest_locals(const Syntax *syntax, int node) {
    if (syntax_is(syntax, node, NODE_NAME)) {
        bool is_local = syntax_first_token(syntax, node)->variable != NONE;
        int value = is_local ? meanings_find_value(syntax, node) : NONE;
        Span span = value == NONE ? (Span){0} : syntax_node(syntax, value)->span;
        span.end =
            span.end - span.first > VALUE_TOKEN_LIMIT ? span.first + VALUE_TOKEN_LIMIT : span.end;
        return value == NONE ? 0 : digest_outside_functions(syntax, span);
    }
    uint64_t digest = 0;
    bool is_entered =
        !syntax_is(syntax, node, NODE_FUNCTION) && !syntax_is(syntax, node, NODE_TABLE);
    for (int child = is_entered ? syntax_child(syntax, node) : NONE; child != NONE;
         child = syntax_next(syntax, child)) {
        digest += digest_locals(syntax, child);
    }
    return digest;
}

static uint64_t digest_context(const Syntax *syntax, int node) {
    int name = syntax_is(syntax, node, NODE_FUNCTION) ? syntax_target(syntax, node) : node;
    if (syntax_is(syntax, name, NODE_NAME)) {
        return digest_registration(syntax, name);
    }
    while (parent_of(syntax, node) != NONE && !node_is_statement(syntax_node(syntax, node))) {
        node = parent_of(syntax, node);
    }
    return digest_locals(syntax, node);
}

/* Where a local function first goes as a value, as in `on("save", handler)`, or else itself. */
static int find_first_use(const Syntax *syntax, int function) {
    int name = syntax_target(syntax, function);
    int variable =
        syntax_is(syntax, name, NODE_NAME) ? syntax_first_token(syntax, name)->variable : NONE;
    if (variable == NONE) {
        return function;
    }
    int end = syntax_variable(syntax, variable)->scope.end;
    for (int node = function + 1;
         node < (int)syntax->nodes.count && syntax_node(syntax, node)->span.first < end; node++) {
        if (syntax_is(syntax, node, NODE_NAME) &&
            syntax_first_token(syntax, node)->variable == variable &&
            syntax_node(syntax, node)->span.first >= syntax_node(syntax, function)->span.end &&
            (syntax_is(syntax, parent_of(syntax, node), NODE_ARGUMENTS) ||
             syntax_target(syntax, node) != NONE)) {
            return node;
        }
    }
    return function;
}

/* Of the strings in a node, and those that its names stand for, or 0 if there are none. */
static uint64_t digest_strings(const Syntax *syntax, int node) {
    uint64_t digest = meanings_digest(syntax, node, true);
    Span span = syntax_node(syntax, node)->span;
    for (int index = span.first; index < span.end; index = syntax_skip(syntax, index)) {
        const Token *token = syntax_token(syntax, index);
        digest += token->kind == TOKEN_STRING ? digest_word(token) : 0;
    }
    return digest;
}

/* For a field, such as `label = "Save"`, that says what its table is for. Otherwise 0. */
static uint64_t digest_caption(const Syntax *syntax, int target, int value) {
    static const char *const keys[] = {"name", "id",    "label",  "title",   "caption", "text",
                                       "key",  "event", "action", "command", NULL};
    const Token *key = syntax_token(syntax, syntax_node(syntax, target)->span.end - 1);
    if (value == NONE || !token_is_among(key, keys)) {
        return 0;
    }
    uint64_t digest = digest_strings(syntax, value);
    return digest == 0 ? 0 : digest_add(digest_word(key), digest);
}

static uint64_t digest_captions(const Syntax *syntax, int table) {
    uint64_t digest = 0;
    for (int entry = syntax_is(syntax, table, NODE_TABLE) ? syntax_child(syntax, table) : NONE;
         entry != NONE; entry = syntax_next(syntax, entry)) {
        int key = syntax_child(syntax, entry);
        digest += syntax_is(syntax, key, NODE_KEY)
                      ? digest_caption(syntax, key, syntax_next(syntax, key))
                      : 0;
    }
    return digest;
}

/* The captions that a block gives to the fields of a variable. */
static uint64_t digest_stored_captions(const Syntax *syntax, int block, int variable) {
    uint64_t digest = 0;
    for (int statement = syntax_child(syntax, block); statement != NONE;
         statement = syntax_next(syntax, statement)) {
        for (int target = syntax_is(syntax, statement, NODE_ASSIGNMENT)
                              ? syntax_child(syntax, syntax_child(syntax, statement))
                              : NONE;
             target != NONE; target = syntax_next(syntax, target)) {
            if (syntax_is(syntax, target, NODE_CHAIN) &&
                syntax_first_token(syntax, target)->variable == variable) {
                digest += digest_caption(syntax, target, syntax_value(syntax, target));
            }
        }
    }
    return digest;
}

/* Closures that a function has made stay where they were put, and beside the captions that they
 * were given, whatever its new text says. */
static uint64_t digest_purpose(const Syntax *syntax, int function) {
    int use = find_first_use(syntax, function);
    int parent = parent_of(syntax, use);
    int target = syntax_target(syntax, use);
    uint64_t digest = use == function ? 0 : digest_destination(syntax, use);
    if (syntax_is(syntax, parent, NODE_ENTRY)) {
        return digest + digest_captions(syntax, parent_of(syntax, parent));
    }
    int variable =
        syntax_is(syntax, target, NODE_CHAIN) ? syntax_first_token(syntax, target)->variable : NONE;
    if (variable == NONE || syntax_variable(syntax, variable)->owner == MAIN_FUNCTION) {
        return digest;
    }
    return digest +
           digest_captions(syntax, meanings_find_value(syntax, syntax_child(syntax, target))) +
           digest_stored_captions(syntax, parent_of(syntax, parent_of(syntax, parent)), variable);
}

static uint64_t digest_strings_beside(const Syntax *syntax, int function) {
    int use = find_first_use(syntax, function);
    int arguments = parent_of(syntax, use);
    bool is_registered = use != function && syntax_is(syntax, arguments, NODE_ARGUMENTS);
    return is_registered ? digest_strings(syntax, arguments) : 0;
}

void labels_fill(const Syntax *syntax, int node, Identity *identity) {
    bool is_function = syntax_is(syntax, node, NODE_FUNCTION);
    identity->name = is_function ? digest_destination(syntax, node) : digest_node(syntax, node);
    identity->label = identity->name;
    identity->is_single = identity->owner == MAIN_FUNCTION;
    /* An edited condition of the top level is named as a statement. */
    if (identity->owner != MAIN_FUNCTION) {
        identity->label += guards_digest(syntax, node) + digest_purpose(syntax, node);
    } else if (is_function) {
        identity->registration = digest_strings_beside(syntax, node);
    }
    uint64_t context = digest_context(syntax, node);
    for (int parent;
         (parent = parent_of(syntax, node)) != NONE && !syntax_is(syntax, parent, NODE_FUNCTION);
         node = parent) {
        bool is_branch = syntax_is(syntax, parent, NODE_IF) && syntax_is(syntax, node, NODE_BLOCK);
        if (is_branch || syntax_is(syntax, parent, NODE_LOOP)) {
            identity->is_single = false;
            identity->label =
                digest_add(identity->label, is_branch ? digest_branch(syntax, node) : REPEATED);
        } else if (syntax_is(syntax, parent, NODE_DO) && identity->block == 0) {
            identity->block = digest_first_export(syntax, node);
        }
    }
    identity->block += context;
}
