/* What a name stands for where it is used, as far as the statements before it say. So `on(EVENT,
 * f)` and `button.click = f` go elsewhere once EVENT or `button` is given something else. */
#include "core/reload/identity.h"

enum {
    /* How many names are followed, one to the next. */
    STEP_LIMIT = 4,
};

static bool is_path(const Syntax *syntax, int node) {
    if (!syntax_is(syntax, node, NODE_CHAIN)) {
        return syntax_is(syntax, node, NODE_NAME);
    }
    int part = syntax_child(syntax, node);
    bool is_so = syntax_is(syntax, part, NODE_NAME);
    while (is_so && (part = syntax_next(syntax, part)) != NONE) {
        is_so = syntax_is(syntax, part, NODE_KEY);
    }
    return is_so;
}

static bool are_same_token(const Token *one, const Token *other) {
    return one->length == other->length &&
           memcmp(one->start, other->start, (size_t)one->length) == 0;
}

static bool are_same_path(const Syntax *syntax, Span one, Span other) {
    bool are_same = one.end - one.first == other.end - other.first;
    for (int offset = one.end - one.first; are_same && offset-- > 0;) {
        const Token *first = syntax_token(syntax, one.first + offset);
        const Token *second = syntax_token(syntax, other.first + offset);
        are_same = first->variable == second->variable && are_same_token(first, second);
    }
    return are_same;
}

/* The last target with the path's text in the statements of a block that come before `end`. */
static int find_target(const Syntax *syntax, int block, int end, Span path) {
    int found = NONE;
    for (int statement = syntax_child(syntax, block); statement != end;
         statement = syntax_next(syntax, statement)) {
        bool is_store = syntax_is(syntax, statement, NODE_LOCAL) ||
                        syntax_is(syntax, statement, NODE_ASSIGNMENT);
        for (int target = is_store ? syntax_child(syntax, syntax_child(syntax, statement)) : NONE;
             target != NONE; target = syntax_next(syntax, target)) {
            found = are_same_path(syntax, syntax_node(syntax, target)->span, path) ? target : found;
        }
    }
    return found;
}

static int find_field(const Syntax *syntax, int table, int key) {
    if (!syntax_is(syntax, table, NODE_TABLE) || syntax_child(syntax, key) != NONE) {
        return NONE;
    }
    const Token *name = syntax_first_token(syntax, key);
    for (int entry = syntax_child(syntax, table); entry != NONE;
         entry = syntax_next(syntax, entry)) {
        int first = syntax_child(syntax, entry);
        if (syntax_is(syntax, first, NODE_KEY) &&
            are_same_token(syntax_first_token(syntax, first), name)) {
            return syntax_next(syntax, first);
        }
    }
    return NONE;
}

int meanings_find_value(const Syntax *syntax, int path) {
    bool is_name = syntax_is(syntax, path, NODE_NAME);
    int index = syntax_first_token(syntax, path)->variable;
    const SyntaxVariable *variable =
        is_name && index != NONE ? syntax_variable(syntax, index) : NULL;
    if (variable && !variable->is_assigned) {
        int list = variable->node == NONE ? NONE : syntax_node(syntax, variable->node)->parent;
        return list != NONE && syntax_is(syntax, syntax_node(syntax, list)->parent, NODE_LOCAL)
                   ? syntax_value(syntax, variable->node)
                   : NONE;
    }
    for (int node = path, block; (block = syntax_node(syntax, node)->parent) != NONE;
         node = block) {
        int target = syntax_is(syntax, block, NODE_BLOCK)
                         ? find_target(syntax, block, node, syntax_node(syntax, path)->span)
                         : NONE;
        if (target != NONE) {
            return syntax_value(syntax, target);
        }
    }
    if (is_name) {
        return NONE;
    }
    int part = syntax_child(syntax, path);
    int value = meanings_find_value(syntax, part);
    while ((part = syntax_next(syntax, part)) != NONE) {
        value = find_field(syntax, value, part);
    }
    return value;
}

/* Of a call, only the strings count: they name what it makes, and the rest are its settings. */
static uint64_t digest_value(const Syntax *syntax, int node, int steps, bool has_only_strings) {
    if (node == NONE || steps > STEP_LIMIT || syntax_is(syntax, node, NODE_TABLE) ||
        syntax_is(syntax, node, NODE_FUNCTION)) {
        return 0;
    }
    Span span = syntax_node(syntax, node)->span;
    if (syntax_is(syntax, node, NODE_LITERAL)) {
        bool counts = !has_only_strings || syntax_first_token(syntax, node)->kind == TOKEN_STRING;
        return steps > 0 && counts ? digest_outside_functions(syntax, span) : 0;
    }
    uint64_t digest = 0;
    if (is_path(syntax, node)) {
        int value = meanings_find_value(syntax, node);
        digest = digest_value(syntax, value, steps + 1, has_only_strings);
        if (value != NONE && is_path(syntax, value) && !has_only_strings) {
            digest += digest_outside_functions(syntax, syntax_node(syntax, value)->span);
        }
    }
    for (int child = syntax_child(syntax, node); child != NONE;
         child = syntax_next(syntax, child)) {
        bool is_in_call = steps > 0 && syntax_is(syntax, child, NODE_ARGUMENTS);
        uint64_t part = digest_value(syntax, child, steps, has_only_strings || is_in_call);
        digest = part == 0 ? digest : digest_add(digest, part);
    }
    return digest;
}

uint64_t meanings_digest(const Syntax *syntax, int node, bool has_only_strings) {
    return digest_value(syntax, node, 0, has_only_strings);
}
