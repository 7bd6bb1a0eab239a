/* The conditions that must fail for a function to be made: those of the earlier branches of an `if`
 * around it, and those under which an earlier statement returns or jumps past it. */
#include "core/reload/identity.h"

static uint64_t digest_part(const Syntax *syntax, int node) {
    return digest_outside_functions(syntax, syntax_node(syntax, node)->span);
}

/* The local in a condition such as `kind == "quit"`, if it never changes. Otherwise NONE. */
static int find_compared_local(const Syntax *syntax, int condition) {
    Span span = syntax_node(syntax, condition)->span;
    const Token *name = syntax_token(syntax, span.first);
    bool is_comparison = span.end == span.first + 3 && name->variable != NONE &&
                         token_is(name + 1, "==") && name[2].kind == TOKEN_STRING;
    return is_comparison && !syntax_variable(syntax, name->variable)->is_assigned ? name->variable
                                                                                  : NONE;
}

/* Whether a branch around the function compares the same local with another string. Such cases can
 * come and go without a change to what leads to the function. */
static bool is_other_case(const Syntax *syntax, int condition, int function) {
    int local = find_compared_local(syntax, condition);
    for (int node = function, parent;
         local != NONE && (parent = syntax_node(syntax, node)->parent) != NONE; node = parent) {
        int own = syntax_is(syntax, parent, NODE_IF) ? syntax_child(syntax, parent) : NONE;
        while (own != NONE && syntax_next(syntax, own) != node) {
            own = syntax_next(syntax, own);
        }
        if (own != NONE && !syntax_is(syntax, own, NODE_BLOCK) &&
            find_compared_local(syntax, own) == local) {
            return digest_word(syntax_first_token(syntax, own) + 2) !=
                   digest_word(syntax_first_token(syntax, condition) + 2);
        }
    }
    return false;
}

/* Of the ways in which a statement or a block can be left early, or 0 if there are none. */
static uint64_t digest_exits(const Syntax *syntax, int node, int function, bool is_in_loop) {
    NodeKind kind = syntax_node(syntax, node)->kind;
    if (kind == NODE_RETURN || kind == NODE_JUMP) {
        return kind == NODE_RETURN || !is_in_loop ||
               token_is(syntax_first_token(syntax, node), "goto");
    }
    if (kind != NODE_BLOCK && kind != NODE_DO && kind != NODE_IF && kind != NODE_LOOP) {
        return 0;
    }
    uint64_t digest = 0;
    uint64_t conditions = 0;
    for (int part = syntax_child(syntax, node); part != NONE; part = syntax_next(syntax, part)) {
        if (kind == NODE_BLOCK) {
            digest += digest_exits(syntax, part, function, is_in_loop);
        } else if (syntax_is(syntax, part, NODE_BLOCK)) {
            uint64_t exits = digest_exits(syntax, part, function, is_in_loop || kind == NODE_LOOP);
            digest += exits == 0 ? 0 : digest_add(conditions, exits);
            conditions = conditions == 0 ? 0 : digest_add(conditions, NODE_BLOCK);
        } else if (kind == NODE_IF && is_other_case(syntax, part, function)) {
            part = syntax_next(syntax, part);
        } else {
            conditions = digest_add(conditions, digest_part(syntax, part));
        }
    }
    return digest;
}

uint64_t guards_digest(const Syntax *syntax, int function) {
    uint64_t digest = 0;
    for (int node = function, parent; (parent = syntax_node(syntax, node)->parent) != NONE &&
                                      !syntax_is(syntax, parent, NODE_FUNCTION);
         node = parent) {
        bool is_block = syntax_is(syntax, parent, NODE_BLOCK);
        int first =
            is_block || syntax_is(syntax, parent, NODE_IF) ? syntax_child(syntax, parent) : node;
        for (int part = first; part != node; part = syntax_next(syntax, part)) {
            if (is_block) {
                digest += digest_exits(syntax, part, function, false);
            } else if (!syntax_is(syntax, part, NODE_BLOCK) &&
                       !is_other_case(syntax, part, function)) {
                digest += digest_part(syntax, part);
            }
        }
    }
    return digest;
}
